"""The hardware allocates registers and scratch once, at the launch, so a kernel asks for the most
registers that any callee takes, and for the deepest chain of frames.

One bottom-up sweep over the call graph's components finds both. A recursive component counts each
of its frames once, and makes the stack dynamic. Every function's own usage must be final.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.module.call_graph cimport Component, condense_calls
from gcnback._core.module.module cimport code_object_version
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Abi, Kernel, ResourceUsage

cdef enum:
    ASSUMED_STACK_BYTES = 16384  # LLVM assumes the same.

ctypedef Kernel* KernelPointer

# What a component takes, together with all that it calls.
cdef struct Demand:
    uint64_t scratch_bytes
    bint has_dynamic_stack
    uint32_t sgprs
    uint32_t vgprs
    uint32_t agprs


cdef void cover_callees(Module* module, Vec[Routine*]* routines) noexcept nogil:
    cdef Vec[Kernel*]* callers = module.arena.make[Vec[KernelPointer]]()
    for routine in routines[0]:
        if routine.kernel.calls.callees.size and not routine.kernel.is_function:
            callers.push(module.arena, routine.kernel)
    if callers.size:
        cover_components(module, callers)
    if module.abi == Abi.HSA and code_object_version(module) == 4:
        for routine in routines[0]:
            assume_stack(module, routine.kernel)


cdef void assume_stack(Module* module, Kernel* kernel) noexcept nogil:
    """Version 4 cannot ask the runtime for a dynamic stack, so the fixed one must hold it."""
    cdef uint32_t bytes = kernel.usage.scratch_bytes + ASSUMED_STACK_BYTES
    if kernel.usage.has_dynamic_stack and not kernel.is_function:
        kernel.usage.scratch_bytes = min(bytes, module.target.scratch_limit & ~3U)


cdef void cover_components(Module* module, Vec[Kernel*]* callers) noexcept nogil:
    cdef Vec[Component*] components = condense_calls(module, callers[0])
    cdef Demand* demands = module.arena.make[Demand](components.size)
    for component in components:
        demand = &demands[component.index]
        demand.has_dynamic_stack = component.is_recursive
        for callee in component.callees:
            cover(demand, &demands[callee.index])
        for member in component.members:
            add_function(demand, &member.usage)
            if not member.is_function:
                reserve(module, member, demand)


cdef void cover(Demand* demand, const Demand* other) noexcept nogil:
    demand.scratch_bytes = max(demand.scratch_bytes, other.scratch_bytes)
    demand.has_dynamic_stack |= other.has_dynamic_stack
    demand.sgprs = max(demand.sgprs, other.sgprs)
    demand.vgprs = max(demand.vgprs, other.vgprs)
    demand.agprs = max(demand.agprs, other.agprs)


cdef void add_function(Demand* demand, const ResourceUsage* usage) noexcept nogil:
    """Its frame goes on top of the others."""
    cdef uint64_t depth = demand.scratch_bytes + usage.scratch_bytes
    cdef Demand own = Demand(depth, usage.has_dynamic_stack, usage.sgprs, usage.vgprs, usage.agprs)
    cover(demand, &own)


cdef void reserve(Module* module, Kernel* kernel, const Demand* demand) noexcept nogil:
    if demand.scratch_bytes > module.target.scratch_limit:
        unsupported(kernel.position, module.arena.format(
            "kernel %s needs %llu bytes of scratch memory with its callees, but %s has %u",
            kernel.name, <unsigned long long>demand.scratch_bytes, module.target.name,
            module.target.scratch_limit,
        ))
    usage = &kernel.usage
    usage.scratch_bytes, usage.has_dynamic_stack = demand.scratch_bytes, demand.has_dynamic_stack
    usage.sgprs, usage.vgprs, usage.agprs = demand.sgprs, demand.vgprs, demand.agprs
