from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Dag
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid

cdef struct Visit:
    Dag* kernel  # the last one that reached it
    bint is_open
    uint32_t next_callee
    uint64_t below  # the deepest stack of its callees, going round no cycle


cdef void cover_callees(Module* module) noexcept nogil:
    cdef Visit* visits = module.arena.make[Visit](module.functions.size)
    for dag in module.functions:
        if dag.callees.size and not dag.kernel.is_function:
            cover_kernel(dag, visits)


cdef void cover_kernel(Dag* kernel, Visit* visits) noexcept nogil:
    arena = kernel.module.arena
    cdef Vec[Dag*]* path = <Vec[Dag*]*>arena.make[char](sizeof(Vec[Dag*]))
    total = kernel.kernel
    visits[kernel.index] = Visit(kernel, True, 0, 0)
    path.push(arena, kernel)
    while path.size:
        dag = path.items[path.size - 1]
        visit = &visits[dag.index]
        if visit.next_callee == dag.callees.size:
            visit.is_open = False
            path.pop()
            total.sgprs = max(total.sgprs, dag.kernel.sgprs)
            total.vgprs = max(total.vgprs, dag.kernel.vgprs)
            total.agprs = max(total.agprs, dag.kernel.agprs)
            total.has_dynamic_stack |= dag.kernel.has_dynamic_stack
            continue
        callee = dag.callees[visit.next_callee]
        seen = &visits[callee.index]
        if seen.kernel != kernel:
            seen[0] = Visit(kernel, True, 0, 0)
            path.push(arena, callee)
            continue
        if seen.is_open:
            total.has_dynamic_stack = True
        else:
            visit.below = max(visit.below, seen.below + callee.kernel.scratch_bytes)
        visit.next_callee += 1
    cdef uint64_t bytes = total.scratch_bytes + visits[kernel.index].below
    if bytes > kernel.target.scratch_limit:
        invalid(total.position, arena.format(
            "kernel %s needs %llu bytes of scratch memory with its callees, but %s has %u",
            total.name, <unsigned long long>bytes, kernel.target.name, kernel.target.scratch_limit,
        ))
    total.scratch_bytes = bytes
