from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid

cdef enum Progress:
    UNSEEN, OPEN, DONE

cdef struct Visit:
    Progress progress
    uint32_t next_callee
    uint64_t below  # the deepest stack of its callees, going round no cycle


cdef int cover_callees(Dag* kernel) except -1 nogil:
    arena = kernel.arena
    cdef Visit* visits = arena.make[Visit](kernel.module.functions.size)
    cdef Vec[Dag*]* path = <Vec[Dag*]*>arena.make[char](sizeof(Vec[Dag*]))
    total = kernel.kernel
    path.push(arena, kernel)
    while path.size:
        dag = path.items[path.size - 1]
        visit = &visits[dag.index]
        visit.progress = OPEN
        if visit.next_callee == dag.callees.size:
            visit.progress = DONE
            path.pop()
            total.sgprs = max(total.sgprs, dag.kernel.sgprs)
            total.vgprs = max(total.vgprs, dag.kernel.vgprs)
            total.agprs = max(total.agprs, dag.kernel.agprs)
            total.has_dynamic_stack |= dag.kernel.has_dynamic_stack
            continue
        callee = dag.callees[visit.next_callee]
        seen = &visits[callee.index]
        if seen.progress == UNSEEN:
            path.push(arena, callee)
            continue
        if seen.progress == OPEN:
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
    return 0
