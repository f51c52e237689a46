"""A discard turns lanes off for good, so no later restore block may turn them on again, and a wave
with no pixel left should end. Each discard ends its block, and the next block's restore block
narrows exec. docs/internals/whole-quad-mode.md has an example.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.immediates cimport discard_kind, exec_update, start_kind
from gcnback._core.mir.ir cimport (
    ExecUpdate, Function, Instr, MBlock, Operand, OperandKind, absent, immediate, insert, new_instr,
    set_use, undefined, whole,
)
from gcnback._core.mir.masks.state cimport (
    BlockMasks, active_lanes, append_block, has_losses, link, new_block, saved_exec, set_restore,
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
    """Moves each p_start_lanes to right after the inputs. Returns whether one starts helpers."""
    cdef bint has_helpers = False
    first = entry.instrs.first
    while first.op == Opcode.P_INPUT:
        first = first.next
    following = first
    while following != NULL:
        instr, following = following, following.next
        if instr.op != Opcode.P_START_LANES:
            continue
        has_helpers |= start_kind(instr) == Start.START_WHOLE_QUADS
        if instr == first:
            first = following
        else:
            entry.instrs.remove(instr)
            insert(entry, first, instr)
    return has_helpers


cdef bint follows_last_export(MaskInserter* m, MBlock* block) noexcept nogil:
    for pred in block.logical_preds:
        if m.blocks[pred.index].has_exported:
            return True
    for instr in block.instrs:
        if instr.op == Opcode.EXPORT and instr.mods.flags & DONE:
            return True
    return False


cdef void find_discards(MaskInserter* m) noexcept nogil:
    cdef uint32_t count = 0, untested = 0, before_export = 0, i
    cdef bint is_pixel_shader = m.function.kernel.shader.stage == ShaderStage.PIXEL
    for i in range(m.count):
        masks = &m.blocks[i]
        masks.earlier_discards, masks.earlier_untested = count, untested
        masks.earlier_before_export = before_export
        masks.has_exported = is_pixel_shader and follows_last_export(m, masks.block)
        last = masks.block.instrs.last.prev
        if last != NULL and last.op == Opcode.P_DISCARD:
            masks.block.instrs.remove(last)
            masks.discard = last
            count += 1
            if discard_kind(last) == Discard.KILL or discard_kind(last) == Discard.DEMOTE:
                untested += 1
                before_export += not masks.has_exported
    m.has_discards = hoist_starts(m.blocks[0].block) or count != 0
    # A geometry shader must reach the message that says it is done.
    m.ends_early = m.has_discards and m.function.kernel.shader.stage != ShaderStage.GEOMETRY
    if m.ends_early:
        m.last_helpers.block = new_block(m, m.blocks[m.count - 1].block, Opcode.P_SET_EXEC)
        m.early_end.block = new_block(m, m.blocks[m.count - 1].block, Opcode.P_END)
        m.silent_end.block = new_block(m, m.blocks[m.count - 1].block, Opcode.P_END)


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


cdef bint append_if_reached(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    if masks.block == NULL or masks.block.linear_preds.size == 0:
        return False
    for skip in masks.skips:
        append_block(m.function, skip)
    append_block(m.function, masks.block)
    return True


cdef void append_end(MaskInserter* m, BlockMasks* masks, bint exports) noexcept nogil:
    if not append_if_reached(m, masks):
        return
    if exports:
        export_nothing(m.function, masks.block)
    if m.function.kernel.shader.returns_values:  # the part that follows must not run
        add_last(m.function, masks.block, Opcode.S_ENDPGM, 0)


cdef void append_early_end(MaskInserter* m) noexcept nogil:
    if append_if_reached(m, &m.last_helpers):
        none = immediate(0, active_lanes(m).size)
        set_restore(m.last_helpers.block, ExecUpdate.EXEC_SET, none, absent())
        link(m, m.last_helpers.block, m.early_end.block)
    append_end(m, &m.early_end, owes_export(m.function))
    append_end(m, &m.silent_end, False)


# The live mask

cdef Operand first_live_mask(MaskInserter* m) noexcept nogil:
    for instr in m.blocks[0].block.instrs:
        if instr.op == Opcode.P_START_LANES and start_kind(instr) == Start.START_WHOLE_QUADS:
            return instr.defs[0]
    return absent()


cdef void read_live_mask(MaskInserter* m, MBlock* block) noexcept nogil:
    for instr in block.instrs:
        if instr.op == Opcode.P_LIVE_MASK:
            instr.op = Opcode.P_COPY
            set_use(instr, 0, on_entry(m.variables, block))


cdef void branch_on_result(MaskInserter* m, MBlock* block, const Instr* test) noexcept nogil:
    branch = add_last(m.function, block, Opcode.P_BRANCH, 1)
    set_use(branch, 0, test.defs[1])
    block.instrs.remove(block.instrs.last)


cdef void return_with_live_mask(MaskInserter* m, MBlock* block) noexcept nogil:
    """Results are copied into their registers for helpers too, so p_return sets exec itself."""
    cdef Operand live = on_entry(m.variables, block)
    cdef uint32_t i
    old = block.instrs.last
    new = new_instr(m.function, old.op, 0, old.use_count + 1)
    for i in range(old.use_count):
        new.uses[i] = old.uses[i]
    live.reg = VCC
    set_use(new, old.use_count, live)
    new.position, new.mods.imm = old.position, RESTORES_EXEC
    block.instrs.remove(old)
    insert(block, NULL, new)


cdef void lower_discard(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    f, block, restore = m.function, masks.block, masks[1].restore
    cdef int how = discard_kind(masks.discard)
    cdef Operand lanes = masks.discard.uses[0]
    set_use(masks.discard, 0, absent())
    if how == Discard.DISMISS_HELPERS:
        set_restore(restore, ExecUpdate.EXEC_SET, on_entry(m.variables, block), absent())
        return
    if how != Discard.KILL:
        live = on_entry(m.variables, block)
        emit_on_masks(f, block, Opcode.S_AND_NOT1_B32, masks.live, live, lanes)
    if how == Discard.DEMOTE:
        quads = emit_on_masks(f, block, Opcode.S_WQM_B32, NULL, whole(masks.live), absent())
        set_restore(restore, ExecUpdate.EXEC_AND, quads, absent())
    else:
        set_restore(restore, ExecUpdate.EXEC_AND_NOT, lanes, absent())
    if block.linear_succs.size == 2:
        branch_on_result(m, block, masks.live.definition)


cdef void track_live_lanes(MaskInserter* m) noexcept nogil:
    cdef uint32_t i
    first = first_live_mask(m)
    begin_variable(m.variables, m.blocks[0].block, first)
    for i in range(m.count):
        masks = &m.blocks[i]
        if masks.discard != NULL and discard_kind(masks.discard) in (
            Discard.DEMOTE, Discard.KILL_AMONG_HELPERS
        ):
            masks.live = new_mask(m.function)
            add_update(m.variables, masks.block, masks.live)
    for i in range(m.count):
        if first.kind != OperandKind.ABSENT:
            read_live_mask(m, m.blocks[i].block)
        if m.blocks[i].discard != NULL:
            lower_discard(m, &m.blocks[i])
    last = m.blocks[m.count - 1].block
    if m.function.kernel.shader.has_quad_outputs and last.instrs.last.use_count:
        if first.kind != OperandKind.ABSENT and m.function.kernel.shader.stage == ShaderStage.PIXEL:
            return_with_live_mask(m, last)
    end_variable(m.variables)


# The running mask

cdef bint lets_lanes_part(MBlock* block) noexcept nogil:
    """Has it all lanes, and is it the last block to have them for certain?"""
    if block.resume != NULL:
        return False
    for succ in block.logical_succs:
        if succ.parked or succ.resume != NULL:
            return True
    return False


cdef void narrow_running_mask(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    """Narrows it as the discard narrows exec. That goes before the test of the live mask."""
    block, update = masks.block, masks[1].restore.instrs.last
    op = Opcode.S_AND_B32 if exec_update(update) == ExecUpdate.EXEC_AND else Opcode.S_AND_NOT1_B32
    old = on_entry(m.variables, block)
    instr = emit_on_masks(
        m.function, block, op, masks.running, old, update.uses[0]
    ).value.definition
    if block.linear_succs.size == 2:
        block.instrs.remove(instr)
        insert(block, masks.live.definition, instr)


cdef void keep_discarded_lanes_off(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    """Lanes that wait are never discarded, so only a block where all meet again has to."""
    update = masks.restore.instrs.last
    saved = update.uses[0]
    if masks.reconverges and masks.block.resume != NULL:
        set_restore(
            masks.restore, ExecUpdate.EXEC_BOTH, saved, on_entry(m.variables, masks.restore)
        )
    elif masks.reconverges or masks.parent.running != NULL and masks.parent.discard == NULL:
        set_use(update, 0, on_entry(m.variables, masks.restore))  # which frees the saved mask


cdef void track_running_lanes(MaskInserter* m) noexcept nogil:
    cdef uint32_t i
    begin_variable(m.variables, m.blocks[0].block, undefined(active_lanes(m).size))
    for i in range(m.count):
        masks = &m.blocks[i]
        if masks.discard != NULL and masks.block.resume != NULL:
            masks.running = new_mask(m.function)
        elif lets_lanes_part(masks.block):
            masks.running = saved_exec(m, masks).value
        if masks.running != NULL:
            add_update(m.variables, masks.block, masks.running)
    for i in range(m.count):
        masks = &m.blocks[i]
        if masks.discard != NULL and masks.running != NULL:
            narrow_running_mask(m, masks)
        if masks.block.parked and has_losses(masks) and not masks.is_collected:
            keep_discarded_lanes_off(m, masks)
    end_variable(m.variables)
    for i in range(m.count):
        if m.blocks[i].saved.kind != OperandKind.ABSENT:
            remove_if_dead(m.blocks[i].saved.value.definition)
