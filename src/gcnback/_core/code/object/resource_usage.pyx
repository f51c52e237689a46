"""The hardware allocates registers and scratch once, at the launch, so a kernel asks for the most
registers that any callee takes, and for the deepest chain of frames.

One bottom-up sweep over the call graph's components finds both. A recursive component counts each
of its frames once, and makes the stack dynamic. Every function's own usage must be final.

Nothing is known of a callee in another object, so a kernel that may reach one asks for all the
registers that it can have. Its stack is dynamic, as after any call through an address.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.module.call_graph cimport Component, condense_calls
from gcnback._core.module.module cimport code_object_version
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport (
    Abi, Kernel, ResourceUsage, total_vgprs, vgpr_file_share,
)
from gcnback._core.target.abi.outside cimport FIRST_KEPT_AGPR, OutsideBudget, outside_budget
from gcnback._core.target.processor cimport Feature, Target, has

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
        kernel, calls = routine.kernel, &routine.kernel.calls
        if calls.is_called_from_outside or calls.callees.size and not kernel.is_function:
            callers.push(module.arena, kernel)
    if callers.size:
        cover_components(module, callers)
    if module.options.relocatable:
        for routine in routines[0]:
            allow_for_outside(routine.kernel, routine.target)
    if module.abi == Abi.HSA and code_object_version(module) == 4:
        for routine in routines[0]:
            assume_stack(module, routine.kernel)


cdef void allow_for_outside(Kernel* kernel, const Target* target) noexcept nogil:
    """Its own code may have needed more than its part of a shared file."""
    if kernel.is_function or not kernel.calls.calls_outside:
        return
    usage = &kernel.usage
    cdef OutsideBudget budget = outside_budget(kernel, target)
    usage.sgprs, usage.vgprs = max(usage.sgprs, target.sgpr_limit), max(usage.vgprs, budget.vgprs)
    usage.agprs = max(usage.agprs, budget.agprs)
    if total_vgprs(kernel, target) > vgpr_file_share(kernel, target, 1):
        unsupported(kernel.position, "this kernel leaves too few registers to other objects' code")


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
        if demand.agprs > FIRST_KEPT_AGPR and has(module.target, Feature.UNIFIED_VGPR_FILE):
            refuse_callers_from_outside(module, component)


cdef void refuse_callers_from_outside(Module* module, Component* component) noexcept nogil:
    for member in component.members:
        if member.calls.is_called_from_outside:
            unsupported(member.position, module.arena.format(
                "'@%s' changes AGPRs that a caller in another object expects it to keep",
                member.name,
            ))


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
