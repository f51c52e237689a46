from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport ExecUpdate, Instr, MBlock, OperandKind, absent, immediate
from gcnback._core.mir.masks.live_mask cimport (
    append_early_end, find_discards, track_live_lanes, track_running_lanes,
)
from gcnback._core.mir.masks.mask_phis cimport lower_mask_phis
from gcnback._core.mir.masks.state cimport (
    Plan, Structurizer, active_lanes, append_block, has_losses, link, new_block, saved_exec,
    set_gate,
)
from gcnback._core.mir.ssa_builder cimport Update, emit_on_masks, new_variables, resolve
from gcnback._core.target.abi.lane_modes cimport Discard
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

cdef enum:
    LIGHT_INSTRUCTIONS = 4
    UNSAFE_WITHOUT_LANES = (
        Trait.READS_MEMORY | Trait.WRITES_MEMORY | Trait.HAS_EFFECT | Trait.CROSS_LANE
    )


cdef void find_reconvergence(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    for i in reversed(range(z.count)):
        plan = &z.plans[i]
        block = plan.block
        for succ in block.logical_succs:
            plan.reach = max(plan.reach, succ.index)
        plan.farthest = max(plan.farthest, plan.reach)
        if i:
            parent = &z.plans[block.region_parent.index]
            parent.farthest = max(parent.farthest, plan.farthest)
        if block.instrs.size == 1 and block.logical_succs.size < 2 and not z.has_discards:
            plan.is_finishing = plan.reach == 0 or z.plans[plan.reach].is_finishing
            plan.is_finishing &= plan.reach > i or block.instrs.last.op == Opcode.P_END
    for i in range(1, z.count):
        parent = z.plans[i].parent = &z.plans[z.plans[i].block.region_parent.index]
        z.plans[i].reconverges = parent.reach <= i
        parent.reach = max(parent.reach, z.plans[i].farthest)


# The linear CFG

cdef MBlock* entry_of(Structurizer* z, MBlock* block) noexcept nogil:
    gate = z.plans[block.index].gate
    return gate if gate != NULL else block


cdef MBlock* next_for_wave(MBlock* block) noexcept nogil:
    """After a block with one successor."""
    succ = block.logical_succs[0]
    return block.resume if block.resume != NULL and block.resume.index < succ.index else succ


cdef bint may_run_without_lanes(Structurizer* z, MBlock* block) noexcept nogil:
    """Whether it is harmless, cheaper than a branch, and followed by a block that sets exec."""
    if block.logical_succs.size != 1 or block.instrs.size > LIGHT_INSTRUCTIONS + 1:
        return False
    for instr in block.instrs:
        if instr.next != NULL and op_info(instr.op).traits & UNSAFE_WITHOUT_LANES:
            return False
    return z.plans[block.index].discard != NULL or next_for_wave(block).parked


cdef void skip_to(Structurizer* z, MBlock* source, Plan* plan, MBlock* entry) noexcept nogil:
    skip = new_block(z, entry, Opcode.P_JUMP)
    plan.skips.push(z.function.arena, skip)
    link(z, source, skip)
    link(z, skip, entry)


cdef void enter(Structurizer* z, MBlock* source, MBlock* block) noexcept nogil:
    """From a block that has just set exec, perhaps to zero."""
    link(z, source, block)
    if block.resume != NULL and not may_run_without_lanes(z, block):
        skip_to(z, source, &z.plans[block.resume.index], entry_of(z, block.resume))


cdef bint may_empty_the_wave(const Plan* plan) noexcept nogil:
    """Whether no lane at its gate can mean that no pixel is left."""
    return plan.block.resume == NULL and plan.earlier_unchecked > plan.parent.earlier_unchecked


cdef void link_gate(Structurizer* z, Plan* plan) noexcept nogil:
    if plan.reconverges and not has_losses(plan):
        link(z, plan.gate, plan.block)
        return
    enter(z, plan.gate, plan.block)
    if z.ends_early and may_empty_the_wave(plan):
        end = &z.early_end if plan.earlier_owing > plan.parent.earlier_owing else &z.silent_end
        skip_to(z, plan.gate, end, end.block)


cdef void link_discard(Structurizer* z, Plan* plan) noexcept nogil:
    """Helpers outlast a kill, so only the live mask tells when the wave is done."""
    link(z, plan.block, plan[1].gate)
    if z.ends_early and plan.discard.mods.imm == Discard.KILL_AMONG_HELPERS:
        end = &z.silent_end if plan.has_exported else &z.last_helpers
        skip_to(z, plan.block, end, end.block)


cdef void link_block(Structurizer* z, Plan* plan) noexcept nogil:
    block = plan.block
    if plan.gate != NULL:
        link_gate(z, plan)
    if plan.discard != NULL:
        link_discard(z, plan)
    elif block.instrs.last.op == Opcode.P_SET_EXEC:
        enter(z, block, z.plans[block.index + 1].block)
    elif block.logical_succs.size == 1 and next_for_wave(block).parked:
        link(z, block, entry_of(z, next_for_wave(block)))
    else:
        for succ in block.logical_succs:
            block.linear_succs.push(z.function.arena, succ)
    if not block.parked and plan.gate == NULL:  # in the logical order, for its linear phis
        block.linear_preds = block.logical_preds
        block.linear_preds.capacity = 0


cdef void build_linear_cfg(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    for i in range(z.count):
        plan = &z.plans[i]
        if plan.block.parked and not plan.is_finishing or i and plan[-1].discard != NULL:
            plan.gate = new_block(z, plan.block, Opcode.P_SET_EXEC)
    for i in range(z.count):
        link_block(z, &z.plans[i])


cdef void number_blocks(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    z.function.blocks.size = 0
    for i in range(z.count):
        for skip in z.plans[i].skips:
            append_block(z.function, skip)
        if z.plans[i].gate != NULL:
            append_block(z.function, z.plans[i].gate)
        append_block(z.function, z.plans[i].block)


# Exec masks

cdef bint restore_without_state(Structurizer* z, Plan* plan) noexcept nogil:
    """Most gates can tell their lanes from the exec of their region parent."""
    parent = plan.parent
    branch = parent.block.instrs.last
    if plan.reconverges:
        set_gate(plan.gate, ExecUpdate.EXEC_SET, saved_exec(z, parent), absent())
    elif plan.block.logical_preds[0] == parent.block:
        rest = ExecUpdate.EXEC_BOTH
        if branch.mods.imm == ExecUpdate.EXEC_AND:
            rest = ExecUpdate.EXEC_REST
        set_gate(plan.gate, rest, saved_exec(z, parent), branch.uses[0])
    else:
        return False
    return True


cdef void add_leaving_lanes(Structurizer* z, const Update* update) noexcept nogil:
    cdef Instr* branch = update.block.instrs.last
    cdef bint is_first = update.old.kind == OperandKind.IMMEDIATE
    f, block, lanes = z.function, update.block, active_lanes(z)
    if branch.op == Opcode.P_SET_EXEC:
        op = Opcode.S_AND_NOT1_B32 if branch.mods.imm == ExecUpdate.EXEC_AND else Opcode.S_AND_B32
        lanes = emit_on_masks(f, block, op, NULL, lanes, branch.uses[0])
    emit_on_masks(
        f, block, Opcode.P_COPY if is_first else Opcode.S_OR_B32, update.value, lanes, update.old
    )


cdef void collect_lanes(Structurizer* z, Plan* plan) noexcept nogil:
    """The other gates have a mask, to which each predecessor adds the lanes that it sends."""
    cdef uint32_t count = plan.block.logical_preds.size, i
    cdef Update* updates = z.function.arena.make[Update](count)
    for i in range(count):
        updates[i].block = plan.block.logical_preds[i]
    none = immediate(0, active_lanes(z).size)
    lanes = resolve(z.variables, plan.block.region_parent, none, updates, count, plan.gate)
    for i in range(count):
        add_leaving_lanes(z, &updates[i])
    set_gate(plan.gate, ExecUpdate.EXEC_SET, lanes, absent())


cdef int structurize(Function* function) noexcept nogil:
    cdef Structurizer* z = function.arena.make[Structurizer]()
    cdef uint32_t i, gates = 0
    z.function, z.count = function, function.blocks.size
    z.plans = function.arena.make[Plan](z.count)
    for block in function.blocks:
        z.plans[block.index].block = block
    find_discards(z)
    find_reconvergence(z)
    build_linear_cfg(z)
    number_blocks(z)
    append_early_end(z)
    for i in range(z.count):
        plan = &z.plans[i]
        gates += plan.gate != NULL
        if plan.gate != NULL and plan.block.parked:
            plan.is_collected = not restore_without_state(z, plan)
    if gates or z.has_discards:
        z.variables = new_variables(function)
    for i in range(z.count):
        if z.plans[i].is_collected:
            collect_lanes(z, &z.plans[i])
        if z.plans[i].gate != NULL:
            lower_mask_phis(z.variables, z.plans[i].block)
    if z.has_discards:
        track_live_lanes(z)
        track_running_lanes(z)
    return gates
