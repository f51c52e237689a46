"""A function is compiled once for all its callers, so each side needs a summary of the other.

Upwards go the inputs that a callee reads, such as the work-item ids, which every caller must keep
and pass on, and the effects of a call. Downwards go the bounds on the launch and the float mode.
Each direction takes one sweep over the components of the call graph, as in LLVM's function-attrs.

Code that a linker adds is taken to read every input that no attribute rules out. A function that
such code may call must also suit the launch that its own attributes state.

It requires the call graph and lowered calls. It sets entry.inputs, calls.callee_inputs and
call_effects, and gives every function its KernelAttributes.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.analysis.call_effects cimport HAS_EFFECTS, TAKES_DERIVATIVES, is_seen_outside
from gcnback._core.dag.builder cimport remove_dead_nodes
from gcnback._core.dag.node cimport Dag, Op, arg, signature_of
from gcnback._core.dag.resources cimport needs_quads
from gcnback._core.module.call_graph cimport Component
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport DYNAMIC_LDS
from gcnback._core.target.abi.kernel cimport (
    LARGEST_WORKGROUP, Abi, Input, Kernel, KernelAttributes, Space, vgpr_budget,
)
from gcnback._core.target.abi.lane_modes cimport SOFT
from gcnback._core.target.abi.outside cimport OutsideBudget, outside_budget, wanted_inputs
from gcnback._core.target.processor cimport Feature, Target, has

cdef struct Summary:
    uint32_t inputs  # These three cover the component and all that it calls.
    uint8_t effects
    bint calls_outside
    bint is_launched  # Some kernel reaches it, and `launch` suits all that do.
    KernelAttributes launch


cdef int propagate_attributes(Program* program) noexcept nogil:
    cdef uint32_t count = program.call_graph.size, i
    if count == 0:
        return 0
    cdef Summary* summaries = program.dag_region.make[Summary](count)
    for i in range(count):
        pass_needs_up(program, program.call_graph[i], summaries)
    for i in reversed(range(count)):
        pass_launch_down(program, program.call_graph[i], summaries)
    return count


# Upwards

cdef void pass_needs_up(Program* program, Component* component, Summary* summaries) noexcept nogil:
    summary = &summaries[component.index]
    for callee in component.callees:
        summary.inputs |= summaries[callee.index].inputs
        summary.effects |= summaries[callee.index].effects
        summary.calls_outside |= summaries[callee.index].calls_outside
    for member in component.members:
        if member.calls.calls_outside:
            summary.inputs |= inputs_for_outside(program.functions[member.index])
            summary.effects |= HAS_EFFECTS
            summary.calls_outside = True
    cdef uint32_t inputs_below = summary.inputs
    for member in component.members:
        if member.is_function:
            summary.inputs |= own_inputs(program.functions[member.index])
            summary.effects |= own_effects(program.functions[member.index])
    for member in component.members:
        member.calls.callee_inputs = summary.inputs if component.is_recursive else inputs_below
        member.calls.calls_outside = summary.calls_outside
        program.functions[member.index].call_effects = summary.effects
        if member.is_function:
            member.entry.inputs = summary.inputs


cdef uint32_t inputs_for_outside(Dag* dag) noexcept nogil:
    """A shader has none to pass, and amdgpu_gfx passes none."""
    cdef uint32_t inputs = 0
    if dag.kernel.abi != Abi.HSA or dag.kernel.calls.follows_gfx:
        return 0
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.CALL_INDIRECT:
                inputs |= wanted_inputs(signature_of(dag.program, n).unused_inputs)
    return inputs & wanted_inputs(dag.signature.unused_inputs)


cdef uint32_t own_inputs(Dag* dag) noexcept nogil:
    cdef uint32_t inputs = 0
    remove_dead_nodes(dag)
    for n in dag.nodes:
        if n.op == Op.INPUT:
            inputs |= 1 << n.imm
        elif n.op == Op.ADDRESS:
            variable = &dag.module.globals[n.imm]
            if variable.space == Space.LDS and variable.size == 0:
                inputs |= 1 << DYNAMIC_LDS
    if dag.kernel.calls.follows_gfx and inputs:
        unsupported(dag.kernel.position, dag.arena.format(
            "amdgpu_gfx gives '@%s' none of a kernel's ids or pointers, nor dynamic LDS", dag.name
        ))
    if not has(dag.target, Feature.APERTURE_REGISTERS) and may_need_queue(dag):
        inputs |= 1 << Input.QUEUE_PTR
    if inputs & (1 << Input.WORKITEM_Y | 1 << Input.WORKITEM_Z):  # The three share a register.
        inputs |= 1 << Input.WORKITEM_X
    return inputs


cdef bint may_need_queue(Dag* dag) noexcept nogil:
    """For a trap, or for an aperture, which casts and some flat atomics expand to."""
    if dag.kernel.calls.follows_gfx or dag.kernel.abi != Abi.HSA:
        return False
    for n in dag.nodes:
        if n.op in (Op.TRAP, Op.APERTURE) or n.op == Op.SPACE_CAST and n.bits > arg(n, 0).bits:
            return True
        if n.op in (Op.ATOMIC, Op.CMPXCHG) and n.access.space == Space.FLAT:
            return True
    return False


cdef uint8_t own_effects(Dag* dag) noexcept nogil:
    cdef uint8_t effects = 0
    for block in dag.blocks:
        for n in block.body:
            if needs_quads(n) or n.op == Op.STRICT_WQM or n.op == Op.WQM and n.imm != SOFT:
                effects |= TAKES_DERIVATIVES
            # In a function every lane counts as live, so one that asks is kept from helpers too.
            if is_seen_outside(n) or n.op == Op.LIVE_MASK:
                effects |= HAS_EFFECTS
    return effects


# Downwards

cdef void pass_launch_down(
    Program* program, Component* component, Summary* summaries
) noexcept nogil:
    summary = &summaries[component.index]
    for member in component.members:
        if member.attributes.max_workgroup_size == 0:
            member.attributes.max_workgroup_size = LARGEST_WORKGROUP
        calls = &member.calls
        if calls.is_called_from_outside if member.is_function else calls.calls_outside:
            leave_room_for_agprs(member, program.functions[member.index].target)
        if calls.is_called_from_outside or not member.is_function:
            add_launch(summary, &member.attributes)
    for member in component.members:
        if member.is_function and summary.is_launched:
            suit_launch(&member.attributes, &summary.launch)
    if summary.is_launched:
        for callee in component.callees:
            add_launch(&summaries[callee.index], &summary.launch)


cdef void leave_room_for_agprs(Kernel* kernel, const Target* target) noexcept nogil:
    """Where the two share a file, the kernel fixes the border for all the code that it reaches."""
    cdef OutsideBudget budget = outside_budget(kernel, target)
    if budget.vgprs < vgpr_budget(kernel, target, 1):  # The stated limit counts double there.
        kernel.attributes.max_vgprs = tighter_limit(kernel.attributes.max_vgprs, budget.vgprs // 2)


cdef inline uint32_t tighter_limit(uint32_t a, uint32_t b) noexcept nogil:
    """A limit of 0 is none."""
    return min(a, b) if a and b else a | b


cdef void suit_launch(KernelAttributes* own, const KernelAttributes* launch) noexcept nogil:
    own.max_workgroup_size, own.min_waves = launch.max_workgroup_size, launch.min_waves
    own.flushes_f32, own.flushes_f16_f64 = launch.flushes_f32, launch.flushes_f16_f64
    own.max_vgprs = tighter_limit(own.max_vgprs, launch.max_vgprs)
    own.max_sgprs = tighter_limit(own.max_sgprs, launch.max_sgprs)


cdef void add_launch(Summary* summary, const KernelAttributes* other) noexcept nogil:
    """Code for the mode that keeps denormals never changes the mode, so it serves a mixture."""
    launch = &summary.launch
    if not summary.is_launched:
        summary.is_launched = launch.flushes_f32 = launch.flushes_f16_f64 = True
    launch.max_workgroup_size = max(launch.max_workgroup_size, other.max_workgroup_size)
    launch.min_waves = max(launch.min_waves, other.min_waves)
    launch.max_vgprs = tighter_limit(launch.max_vgprs, other.max_vgprs)
    launch.max_sgprs = tighter_limit(launch.max_sgprs, other.max_sgprs)
    launch.flushes_f32 = launch.flushes_f32 and other.flushes_f32
    launch.flushes_f16_f64 = launch.flushes_f16_f64 and other.flushes_f16_f64
