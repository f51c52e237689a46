from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport Kernel, ResourceUsage

ctypedef Kernel* KernelPointer

cdef struct Visit:
    Kernel* kernel  # the last one that reached it
    bint is_open
    uint32_t next_callee
    uint64_t below  # the deepest stack of its callees, going round no cycle


cdef void cover_callees(Module* module, Vec[Routine*]* routines) noexcept nogil:
    cdef Visit* visits = module.arena.make[Visit](module.functions.size)
    for routine in routines[0]:
        if routine.kernel.calls.callees.size and not routine.kernel.is_function:
            cover_kernel(module, routine.kernel, visits)


cdef void cover_kernel(Module* module, Kernel* kernel, Visit* visits) noexcept nogil:
    arena = module.arena
    cdef Vec[KernelPointer]* path = arena.make[Vec[KernelPointer]]()
    cdef ResourceUsage* total = &kernel.usage
    visits[kernel.index] = Visit(kernel, True, 0, 0)
    path.push(arena, kernel)
    while path.size:
        caller = path.items[path.size - 1]
        visit = &visits[caller.index]
        if visit.next_callee == caller.calls.callees.size:
            visit.is_open = False
            path.pop()
            total.sgprs = max(total.sgprs, caller.usage.sgprs)
            total.vgprs = max(total.vgprs, caller.usage.vgprs)
            total.agprs = max(total.agprs, caller.usage.agprs)
            total.has_dynamic_stack |= caller.usage.has_dynamic_stack
            continue
        callee = caller.calls.callees[visit.next_callee]
        seen = &visits[callee.index]
        if seen.kernel != kernel:
            seen[0] = Visit(kernel, True, 0, 0)
            path.push(arena, callee)
            continue
        if seen.is_open:
            total.has_dynamic_stack = True
        else:
            visit.below = max(visit.below, seen.below + callee.usage.scratch_bytes)
        visit.next_callee += 1
    cdef uint64_t bytes = total.scratch_bytes + visits[kernel.index].below
    if bytes > module.target.scratch_limit:
        invalid(kernel.position, arena.format(
            "kernel %s needs %llu bytes of scratch memory with its callees, but %s has %u",
            kernel.name, <unsigned long long>bytes, module.target.name, module.target.scratch_limit,
        ))
    total.scratch_bytes = bytes
