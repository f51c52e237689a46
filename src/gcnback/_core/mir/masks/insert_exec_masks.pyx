"""A wave has one program counter. Where its lanes disagree on a branch it must run both sides, each
with exec set to the lanes that chose it.

LLVM first rewrites the CFG into nested ifs and loops. This pass linearizes it partially instead, in
the manner of Moll and Hack, "Partial Control-Flow Linearization" (2018): the wave visits the blocks
in their order, and uniform branches stay. Unlike there, a block with no lanes is jumped over, and
the lanes' own CFG is kept beside the wave's. dag/analysis/reconvergence has found the blocks where
lanes may be parked. Each gets a restore block before it, which turns those lanes on, and skips to
the next such block if there are none.

    logical             linear

       A                A:   saved = exec; exec &= c        if none, go to R1
      /|                B:   ...
     B C                R1:  exec = saved & ~c              if none, go to R2
     |/                 C:   ...
     D                  R2:  exec = saved
                        D:   ...

A restore block learns its lanes in one of three ways. If all lanes of the region parent meet there,
as at D, it takes the parent's saved exec. If it is the second side of the parent's branch, as C is,
it takes the rest. Otherwise, as at the exit of a loop, its lanes are collected: each predecessor
adds those that it sends to a mask, for which ssa_builder makes the phis.
A saved mask serves every later block that has the same lanes, so a row of branches saves exec once.

It requires the logical CFG from selection, with `parked`, `resume` and `region_parent`. It ensures
all that ir.pxd says of the two CFGs, and that no lane mask has a logical phi.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.immediates cimport discard_kind, exec_update, start_kind
from gcnback._core.mir.ir cimport (
    ExecUpdate, Instr, MBlock, Operand, OperandKind, absent, immediate, insert, is_vector, names,
    new_instr, set_use,
)
from gcnback._core.mir.liveness cimport is_phi
from gcnback._core.mir.masks.live_mask cimport (
    append_early_end, find_discards, track_live_lanes, track_running_lanes,
)
from gcnback._core.mir.masks.mask_phis cimport lower_mask_phis
from gcnback._core.mir.masks.state cimport (
    BlockMasks, MaskInserter, active_lanes, append_block, has_losses, link, new_block, saved_exec,
    set_restore,
)
from gcnback._core.mir.ssa_builder cimport Update, emit_on_masks, new_variables, resolve
from gcnback._core.support.bits cimport ones
from gcnback._core.target.abi.lane_modes cimport Discard, Start
from gcnback._core.target.isa.opcode cimport Opcode, Trait, op_info

ctypedef BlockMasks* MasksPointer

cdef enum:
    LIGHT_INSTRUCTIONS = 4
    UNSAFE_WITHOUT_LANES = (
        Trait.READS_MEMORY | Trait.WRITES_MEMORY | Trait.HAS_EFFECT | Trait.CROSS_LANE
    )


cdef void find_reconvergence(MaskInserter* m) noexcept nogil:
    cdef uint32_t i
    for i in reversed(range(m.count)):
        masks = &m.blocks[i]
        block = masks.block
        for succ in block.logical_succs:
            masks.reach = max(masks.reach, succ.index)
        masks.farthest = max(masks.farthest, masks.reach)
        if i:
            parent = &m.blocks[block.region_parent.index]
            parent.farthest = max(parent.farthest, masks.farthest)
        if block.instrs.size == 1 and block.logical_succs.size < 2 and not m.has_discards:
            masks.is_finishing = masks.reach == 0 or m.blocks[masks.reach].is_finishing
            masks.is_finishing &= masks.reach > i or block.instrs.last.op == Opcode.P_END
    for i in range(1, m.count):
        parent = m.blocks[i].parent = &m.blocks[m.blocks[i].block.region_parent.index]
        m.blocks[i].reconverges = parent.reach <= i
        parent.reach = max(parent.reach, m.blocks[i].farthest)


# The linear CFG

cdef MBlock* entry_of(MaskInserter* m, MBlock* block) noexcept nogil:
    restore = m.blocks[block.index].restore
    return restore if restore != NULL else block


cdef MBlock* next_for_wave(MBlock* block) noexcept nogil:
    """Gives the block that the wave runs after one with a single successor."""
    succ = block.logical_succs[0]
    return block.resume if block.resume != NULL and block.resume.index < succ.index else succ


cdef bint may_run_without_lanes(MaskInserter* m, MBlock* block) noexcept nogil:
    """Is it harmless, cheaper than a branch, and followed by a block that sets exec?"""
    if block.logical_succs.size != 1 or block.instrs.size > LIGHT_INSTRUCTIONS + 1:
        return False
    for instr in block.instrs:
        if instr.next != NULL and op_info(instr.op).traits & UNSAFE_WITHOUT_LANES:
            return False
    return m.blocks[block.index].discard != NULL or next_for_wave(block).parked


cdef void skip_to(MaskInserter* m, MBlock* source, BlockMasks* masks, MBlock* entry) noexcept nogil:
    skip = new_block(m, entry, Opcode.P_JUMP)
    masks.skips.push(m.function.arena, skip)
    link(m, source, skip)
    link(m, skip, entry)


cdef void enter(MaskInserter* m, MBlock* source, MBlock* block) noexcept nogil:
    """The source has just set exec, perhaps to zero."""
    link(m, source, block)
    if block.resume != NULL and not may_run_without_lanes(m, block):
        skip_to(m, source, &m.blocks[block.resume.index], entry_of(m, block.resume))


cdef bint may_empty_the_wave(const BlockMasks* masks) noexcept nogil:
    """If no lane is at its restore block, can that mean that no pixel is left?"""
    return masks.block.resume == NULL and masks.earlier_untested > masks.parent.earlier_untested


cdef void link_restore(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    cdef bint export_is_due
    if masks.reconverges and not has_losses(masks):
        link(m, masks.restore, masks.block)
        return
    enter(m, masks.restore, masks.block)
    if m.ends_early and may_empty_the_wave(masks):
        export_is_due = masks.earlier_before_export > masks.parent.earlier_before_export
        end = &m.early_end if export_is_due else &m.silent_end
        skip_to(m, masks.restore, end, end.block)


cdef void link_discard(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    """Helpers outlast a kill, so only the live mask tells when the wave is done."""
    link(m, masks.block, masks[1].restore)
    if m.ends_early and discard_kind(masks.discard) == Discard.KILL_AMONG_HELPERS:
        end = &m.silent_end if masks.has_exported else &m.last_helpers
        skip_to(m, masks.block, end, end.block)


cdef void keep_condition_last(MBlock* block) noexcept nogil:
    """The copies for phis would take its operands' registers, which a v_cmpx still needs."""
    branch = block.instrs.last
    instr = branch.prev
    while instr != NULL and instr.op in (Opcode.P_COPY, Opcode.P_V_MOV_B64):
        instr = instr.prev
    if instr != NULL and instr.def_count == 1 and names(branch.uses, instr.defs[0].value):
        if instr.defs[0].value.use_count == 1:
            block.instrs.remove(instr)
            insert(block, branch, instr)


cdef void link_block(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    block = masks.block
    if masks.restore != NULL:
        link_restore(m, masks)
    if masks.discard != NULL:
        link_discard(m, masks)
    elif block.instrs.last.op == Opcode.P_SET_EXEC:
        keep_condition_last(block)
        enter(m, block, m.blocks[block.index + 1].block)
    elif block.logical_succs.size == 1 and next_for_wave(block).parked:
        link(m, block, entry_of(m, next_for_wave(block)))
    else:
        for succ in block.logical_succs:
            block.linear_succs.push(m.function.arena, succ)
    if not block.parked and masks.restore == NULL:  # in the logical order, for its linear phis
        block.linear_preds = block.logical_preds
        block.linear_preds.capacity = 0


cdef void build_linear_cfg(MaskInserter* m) noexcept nogil:
    cdef uint32_t i
    for i in range(m.count):
        masks = &m.blocks[i]
        if masks.block.parked and not masks.is_finishing or i and masks[-1].discard != NULL:
            masks.restore = new_block(m, masks.block, Opcode.P_SET_EXEC)
    for i in range(m.count):
        link_block(m, &m.blocks[i])


cdef void number_blocks(MaskInserter* m) noexcept nogil:
    cdef uint32_t i
    m.function.blocks.size = 0
    for i in range(m.count):
        for skip in m.blocks[i].skips:
            append_block(m.function, skip)
        if m.blocks[i].restore != NULL:
            append_block(m.function, m.blocks[i].restore)
        append_block(m.function, m.blocks[i].block)


cdef BlockMasks** index_masks(MaskInserter* m) noexcept nogil:
    """By the new numbers of the logical blocks."""
    cdef BlockMasks** by_index = m.function.arena.make[MasksPointer](m.function.blocks.size)
    cdef uint32_t i
    for i in range(m.count):
        by_index[m.blocks[i].block.index] = &m.blocks[i]
    return by_index


# Exec masks

cdef inline bint follows_one_block(const BlockMasks* second) noexcept nogil:
    """Whether the first side of its branch is one block that leaves exec alone."""
    first = second.parent + 1
    return first + 1 == second and first.discard == NULL and first.block.logical_succs.size == 1


cdef void know_first_lanes(MaskInserter* m) noexcept nogil:
    """A shader that starts with all lanes can return to them without having saved them."""
    cdef uint64_t every = ones(m.function.target.wave_size)
    for instr in m.blocks[0].block.instrs:
        if instr.op == Opcode.P_START_LANES and start_kind(instr) != Start.START_SATURATING:
            m.blocks[0].saved = absent()
            if start_kind(instr) == Start.START_WITH_MASK and instr.uses[0].imm & every == every:
                m.blocks[0].saved = immediate(every, active_lanes(m).size)
        elif instr.op not in (Opcode.P_INPUT, Opcode.P_START_LANES):
            break


cdef void inherit_saved_exec(BlockMasks* masks, BlockMasks** by_index) noexcept nogil:
    """A block whose lanes are in a mask already needs no copy of its own."""
    cdef Operand common = absent()
    if masks.restore != NULL and masks.block.parked and masks.reconverges and not has_losses(masks):
        masks.saved = masks.parent.saved
    if masks.restore != NULL or masks.block.parked:
        return
    for pred in masks.block.logical_preds:
        if pred.index >= masks.block.index or pred.instrs.last.op == Opcode.P_SET_EXEC:
            return
        saved = by_index[pred.index].saved
        if saved.kind == OperandKind.ABSENT or common.kind != OperandKind.ABSENT and (
            saved.imm != common.imm
        ):
            return
        common = saved
    masks.saved = common


cdef bint is_all_scalar(MBlock* block) noexcept nogil:
    """Whether exec counts for nothing before its terminator."""
    cdef uint32_t i
    for instr in block.instrs:
        if instr.next == NULL or is_phi(instr):
            continue
        if op_info(instr.op).traits & (Trait.READS_EXEC | Trait.HAS_EFFECT):
            return False
        if instr.def_count == 0 or is_vector(instr.defs):
            return False
        for i in range(instr.use_count):
            if instr.uses[i].kind == OperandKind.FIXED:
                return False
    return True


cdef void narrow_from_saved_exec(Function* function, const BlockMasks* masks) noexcept nogil:
    """A block with only scalar work then reads no exec, so its restore block need not write any."""
    block, branch = masks.block, masks.block.instrs.last
    if branch.op != Opcode.P_SET_EXEC or masks.restore == NULL or not is_all_scalar(block):
        return
    if masks.saved.kind == OperandKind.ABSENT:
        return
    cdef bint keeps = exec_update(branch) == ExecUpdate.EXEC_AND
    both = new_instr(function, Opcode.P_SET_EXEC, 0, 2)
    both.position = branch.position
    block.instrs.remove(branch)
    insert(block, NULL, both)
    set_restore(
        block, ExecUpdate.EXEC_BOTH if keeps else ExecUpdate.EXEC_REST, masks.saved, branch.uses[0]
    )
    set_use(branch, 0, absent())


cdef bint restore_without_state(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    """Most restore blocks can tell their lanes from the exec of their region parent."""
    parent = masks.parent
    branch = parent.block.instrs.last
    if masks.reconverges:
        set_restore(masks.restore, ExecUpdate.EXEC_SET, saved_exec(m, parent), absent())
    elif masks.block.logical_preds[0] == parent.block and follows_one_block(masks):
        # Exec still has the first side's lanes, so the condition need not live so long.
        set_restore(masks.restore, ExecUpdate.EXEC_REST, saved_exec(m, parent), active_lanes(m))
    elif masks.block.logical_preds[0] == parent.block:
        rest = ExecUpdate.EXEC_BOTH
        if exec_update(branch) == ExecUpdate.EXEC_AND:
            rest = ExecUpdate.EXEC_REST
        set_restore(masks.restore, rest, saved_exec(m, parent), branch.uses[0])
    else:
        return False
    return True


cdef void add_leaving_lanes(MaskInserter* m, const Update* update) noexcept nogil:
    cdef Instr* branch = update.block.instrs.last
    cdef bint is_first = update.old.kind == OperandKind.IMMEDIATE
    f, block, lanes = m.function, update.block, active_lanes(m)
    if branch.op == Opcode.P_SET_EXEC:
        how = exec_update(branch)
        op = Opcode.S_AND_NOT1_B32 if how == ExecUpdate.EXEC_AND else Opcode.S_AND_B32
        lanes = emit_on_masks(f, block, op, NULL, lanes, branch.uses[0])
    emit_on_masks(
        f, block, Opcode.P_COPY if is_first else Opcode.S_OR_B32, update.value, lanes, update.old
    )


cdef void collect_lanes(MaskInserter* m, BlockMasks* masks) noexcept nogil:
    """The others have a mask, to which each predecessor adds the lanes that it sends."""
    cdef uint32_t count = masks.block.logical_preds.size, i
    cdef Update* updates = m.function.arena.make[Update](count)
    for i in range(count):
        updates[i].block = masks.block.logical_preds[i]
    none = immediate(0, active_lanes(m).size)
    lanes = resolve(m.variables, masks.block.region_parent, none, updates, count, masks.restore)
    for i in range(count):
        add_leaving_lanes(m, &updates[i])
    set_restore(masks.restore, ExecUpdate.EXEC_SET, lanes, absent())


cdef int insert_exec_masks(Function* function) noexcept nogil:
    cdef MaskInserter* m = function.arena.make[MaskInserter]()
    cdef uint32_t i, restores = 0
    m.function, m.count = function, function.blocks.size
    m.blocks = function.arena.make[BlockMasks](m.count)
    for block in function.blocks:
        m.blocks[block.index].block = block
    find_discards(m)
    find_reconvergence(m)
    build_linear_cfg(m)
    number_blocks(m)
    append_early_end(m)
    by_index = index_masks(m)
    if not m.has_discards:
        know_first_lanes(m)
    for i in range(m.count):
        masks = &m.blocks[i]
        restores += masks.restore != NULL
        if masks.restore != NULL and masks.block.parked:
            masks.is_collected = not restore_without_state(m, masks)
        if i:
            inherit_saved_exec(masks, by_index)
    if restores or m.has_discards:
        m.variables = new_variables(function)
    for i in range(m.count):
        if m.blocks[i].is_collected:
            collect_lanes(m, &m.blocks[i])
        if m.blocks[i].restore != NULL:
            lower_mask_phis(m.variables, m.blocks[i].block)
    if m.has_discards:
        track_live_lanes(m)
        track_running_lanes(m)
    for i in range(m.count if restores and not m.has_discards else 0):
        narrow_from_saved_exec(function, &m.blocks[i])
    return restores
