from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport (
    ExecUpdate, Function, Instr, MBlock, Operand, OperandKind, absent, immediate, insert, new_instr,
    set_use, undefined, whole,
)
from gcnback._core.mir.masks.state cimport (
    Plan, active_lanes, append_block, has_losses, link, new_block, saved_exec, set_gate,
)
from gcnback._core.mir.ssa_builder cimport (
    add_update, begin_variable, emit_on_masks, end_variable, new_mask, on_entry,
)
from gcnback._core.target.abi.kernel cimport ShaderStage
from gcnback._core.target.abi.lane_modes cimport RESTORES_EXEC, Discard, Start
from gcnback._core.target.isa.inst cimport DONE, VALID_MASK, VCC
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:  # export targets
    FIRST_COLOR = 0
    DEPTH = 8
    NO_TARGET = 9


cdef bint hoist_starts(MBlock* entry) noexcept nogil:
    """To right after the inputs. True if one starts helpers."""
    cdef bint has_helpers = False
    first = entry.instrs.first
    while first.op == Opcode.P_INPUT:
        first = first.next
    following = first
    while following != NULL:
        instr, following = following, following.next
        if instr.op != Opcode.P_START_LANES:
            continue
        has_helpers |= instr.mods.imm == Start.START_WHOLE_QUADS
        if instr == first:
            first = following
        else:
            entry.instrs.remove(instr)
            insert(entry, first, instr)
    return has_helpers


cdef bint follows_last_export(Structurizer* z, MBlock* block) noexcept nogil:
    for pred in block.logical_preds:
        if z.plans[pred.index].has_exported:
            return True
    for instr in block.instrs:
        if instr.op == Opcode.EXPORT and instr.mods.flags & DONE:
            return True
    return False


cdef void find_discards(Structurizer* z) noexcept nogil:
    cdef uint32_t count = 0, unchecked = 0, owing = 0, i
    cdef bint is_pixel_shader = z.function.kernel.shader.stage == ShaderStage.PIXEL
    for i in range(z.count):
        plan = &z.plans[i]
        plan.earlier_discards, plan.earlier_unchecked = count, unchecked
        plan.earlier_owing = owing
        plan.has_exported = is_pixel_shader and follows_last_export(z, plan.block)
        last = plan.block.instrs.last.prev
        if last != NULL and last.op == Opcode.P_DISCARD:
            plan.block.instrs.remove(last)
            plan.discard = last
            count += 1
            if last.mods.imm == Discard.KILL or last.mods.imm == Discard.DEMOTE:
                unchecked += 1
                owing += not plan.has_exported
    z.has_discards = hoist_starts(z.plans[0].block) or count != 0
    # A geometry shader must reach the message that says it is done.
    z.ends_early = z.has_discards and z.function.kernel.shader.stage != ShaderStage.GEOMETRY
    if z.ends_early:
        z.last_helpers.block = new_block(z, z.plans[z.count - 1].block, Opcode.P_SET_EXEC)
        z.early_end.block = new_block(z, z.plans[z.count - 1].block, Opcode.P_END)
        z.silent_end.block = new_block(z, z.plans[z.count - 1].block, Opcode.P_END)


# The early end

cdef bint owes_export(const Function* function) noexcept nogil:
    kernel = function.kernel
    if kernel.shader.stage != ShaderStage.PIXEL or not has_opcode(function.target, Opcode.EXPORT):
        return False
    if has(function.target, Feature.MANDATORY_EXPORT):
        return True
    return kernel.shader.exports_color or kernel.shader.exports_depth


cdef Instr* add_last(Function* f, MBlock* block, uint32_t op, uint32_t use_count) noexcept nogil:
    instr = new_instr(f, op, 0, use_count)
    instr.position = block.instrs.last.position
    insert(block, block.instrs.last, instr)
    return instr


cdef void export_nothing(Function* function, MBlock* block) noexcept nogil:
    cdef uint32_t i
    instr = add_last(function, block, Opcode.EXPORT, 4)
    for i in range(4):
        set_use(instr, i, absent())
    if has(function.target, Feature.NULL_EXPORT):
        instr.mods.imm, instr.mods.flags = NO_TARGET, DONE | VALID_MASK
    else:
        instr.mods.imm = FIRST_COLOR if function.kernel.shader.exports_color else DEPTH
        instr.mods.flags = DONE


cdef bint append_if_reached(Structurizer* z, Plan* plan) noexcept nogil:
    if plan.block == NULL or plan.block.linear_preds.size == 0:
        return False
    for skip in plan.skips:
        append_block(z.function, skip)
    append_block(z.function, plan.block)
    return True


cdef void append_end(Structurizer* z, Plan* plan, bint exports) noexcept nogil:
    if not append_if_reached(z, plan):
        return
    if exports:
        export_nothing(z.function, plan.block)
    if z.function.kernel.shader.returns_values:  # the part that follows must not run
        add_last(z.function, plan.block, Opcode.S_ENDPGM, 0)


cdef void append_early_end(Structurizer* z) noexcept nogil:
    if append_if_reached(z, &z.last_helpers):
        none = immediate(0, active_lanes(z).size)
        set_gate(z.last_helpers.block, ExecUpdate.EXEC_SET, none, absent())
        link(z, z.last_helpers.block, z.early_end.block)
    append_end(z, &z.early_end, owes_export(z.function))
    append_end(z, &z.silent_end, False)


# The live mask

cdef Operand first_live_mask(Structurizer* z) noexcept nogil:
    for instr in z.plans[0].block.instrs:
        if instr.op == Opcode.P_START_LANES and instr.mods.imm == Start.START_WHOLE_QUADS:
            return instr.defs[0]
    return absent()


cdef void read_live_mask(Structurizer* z, MBlock* block) noexcept nogil:
    for instr in block.instrs:
        if instr.op == Opcode.P_LIVE_MASK:
            instr.op = Opcode.P_COPY
            set_use(instr, 0, on_entry(z.variables, block))


cdef void branch_on_result(Structurizer* z, MBlock* block, const Instr* test) noexcept nogil:
    branch = add_last(z.function, block, Opcode.P_BRANCH, 1)
    set_use(branch, 0, test.defs[1])
    block.instrs.remove(block.instrs.last)


cdef void return_with_live_mask(Structurizer* z, MBlock* block) noexcept nogil:
    """Results are copied into their registers for helpers too, so p_return sets exec itself."""
    cdef Operand live = on_entry(z.variables, block)
    cdef uint32_t i
    old = block.instrs.last
    new = new_instr(z.function, old.op, 0, old.use_count + 1)
    for i in range(old.use_count):
        new.uses[i] = old.uses[i]
    live.reg = VCC
    set_use(new, old.use_count, live)
    new.position, new.mods.imm = old.position, RESTORES_EXEC
    block.instrs.remove(old)
    insert(block, NULL, new)


cdef void lower_discard(Structurizer* z, Plan* plan) noexcept nogil:
    f, block, gate = z.function, plan.block, plan[1].gate
    cdef int how = plan.discard.mods.imm
    cdef Operand lanes = plan.discard.uses[0]
    set_use(plan.discard, 0, absent())
    if how == Discard.DISMISS_HELPERS:
        set_gate(gate, ExecUpdate.EXEC_SET, on_entry(z.variables, block), absent())
        return
    if how != Discard.KILL:
        live = on_entry(z.variables, block)
        emit_on_masks(f, block, Opcode.S_AND_NOT1_B32, plan.live, live, lanes)
    if how == Discard.DEMOTE:
        quads = emit_on_masks(f, block, Opcode.S_WQM_B32, NULL, whole(plan.live), absent())
        set_gate(gate, ExecUpdate.EXEC_AND, quads, absent())
    else:
        set_gate(gate, ExecUpdate.EXEC_AND_NOT, lanes, absent())
    if block.linear_succs.size == 2:
        branch_on_result(z, block, plan.live.definition)


cdef void track_live_lanes(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    first = first_live_mask(z)
    begin_variable(z.variables, z.plans[0].block, first)
    for i in range(z.count):
        plan = &z.plans[i]
        if plan.discard != NULL and plan.discard.mods.imm in (
            Discard.DEMOTE, Discard.KILL_AMONG_HELPERS
        ):
            plan.live = new_mask(z.function)
            add_update(z.variables, plan.block, plan.live)
    for i in range(z.count):
        if first.kind != OperandKind.ABSENT:
            read_live_mask(z, z.plans[i].block)
        if z.plans[i].discard != NULL:
            lower_discard(z, &z.plans[i])
    last = z.plans[z.count - 1].block
    if z.function.kernel.shader.has_quad_outputs and last.instrs.last.use_count:
        if first.kind != OperandKind.ABSENT and z.function.kernel.shader.stage == ShaderStage.PIXEL:
            return_with_live_mask(z, last)
    end_variable(z.variables)


# The running mask

cdef bint lets_lanes_part(MBlock* block) noexcept nogil:
    """Whether it has all lanes, and is the last block to have them for certain."""
    if block.resume != NULL:
        return False
    for succ in block.logical_succs:
        if succ.parked or succ.resume != NULL:
            return True
    return False


cdef void narrow_running_mask(Structurizer* z, Plan* plan) noexcept nogil:
    """As the gate after the discard narrows exec. It goes before the test of the live mask."""
    block, update = plan.block, plan[1].gate.instrs.last
    op = Opcode.S_AND_B32 if update.mods.imm == ExecUpdate.EXEC_AND else Opcode.S_AND_NOT1_B32
    old = on_entry(z.variables, block)
    instr = emit_on_masks(z.function, block, op, plan.running, old, update.uses[0]).value.definition
    if block.linear_succs.size == 2:
        block.instrs.remove(instr)
        insert(block, plan.live.definition, instr)


cdef void keep_discarded_lanes_off(Structurizer* z, Plan* plan) noexcept nogil:
    """Lanes that wait are never discarded, so only a gate where all meet again has to."""
    update = plan.gate.instrs.last
    saved = update.uses[0]
    if plan.reconverges and plan.block.resume != NULL:
        set_gate(plan.gate, ExecUpdate.EXEC_BOTH, saved, on_entry(z.variables, plan.gate))
    elif plan.reconverges or plan.parent.running != NULL and plan.parent.discard == NULL:
        set_use(update, 0, on_entry(z.variables, plan.gate))  # which frees the saved mask


cdef void track_running_lanes(Structurizer* z) noexcept nogil:
    cdef uint32_t i
    begin_variable(z.variables, z.plans[0].block, undefined(active_lanes(z).size))
    for i in range(z.count):
        plan = &z.plans[i]
        if plan.discard != NULL and plan.block.resume != NULL:
            plan.running = new_mask(z.function)
        elif lets_lanes_part(plan.block):
            plan.running = saved_exec(z, plan).value
        if plan.running != NULL:
            add_update(z.variables, plan.block, plan.running)
    for i in range(z.count):
        plan = &z.plans[i]
        if plan.discard != NULL and plan.running != NULL:
            narrow_running_mask(z, plan)
        if plan.block.parked and has_losses(plan) and not plan.is_collected:
            keep_discarded_lanes_off(z, plan)
    end_variable(z.variables)
    for i in range(z.count):
        if z.plans[i].saved.kind != OperandKind.ABSENT:
            remove_if_dead(z.plans[i].saved.value.definition)
