"""Colours the values in one walk over the blocks, and repairs the edges afterwards.

This is tree scan with repairing (Colombet and others, "Graph-Coloring and Treescan Register
Allocation Using Repairing", 2011). Blocks come after their dominators, so each value is met at its
definition first. At each instruction the uses that die free their registers, and each result takes
free ones; choose.pyx says which. Demand is within the limit, so enough are always free. But they
may not be in a row, or be those that the instruction needs. Then live values move by a parallel
copy, which splits their live intervals. With four registers:

                                        v0  v1  v2  v3
    ...                                 a   -   b   -
    b@v1 = p_parallel_copy b@v2         a   b   -   -       no pair was free
    c:v2@v2 = global_load_b64 ...       a   b   c   c

So a value may be in different registers in different blocks. A merge takes its registers from its
earliest predecessor. Each other edge gets a parallel copy that brings values there, and the same
copies carry out the phis.

The walk alone would leave many copies between tuples and their parts. So coalesce.pyx and
preassign.pyx first look at the whole function, and advise it.

It requires a FITTED function. It gives every operand its register, and adds only copies.
"""
from cython cimport unlikely
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from gcnback._core.mir.convention cimport has_precolours
from gcnback._core.mir.immediates cimport arrival_register
from gcnback._core.mir.ir cimport (
    Bank, Instr, MBlock, Operand, OperandKind, Stage, Value, in_bank, names, whole,
)
from gcnback._core.mir.liveness cimport (
    clobbers_early, early_results, is_at_entry, is_per_lane, is_phi, preds_for, succs_for, tied_use,
)
from gcnback._core.mir.regalloc.assign.choose cimport (
    ANY_FREE, NONE, UNRESERVED, Care, choose, choose_over_parts, claim_preassigned, suits,
)
from gcnback._core.mir.regalloc.assign.coalesce cimport coalesce_values
from gcnback._core.mir.regalloc.assign.counts cimport count_registers, set_ceilings
from gcnback._core.mir.regalloc.assign.preassign cimport preassign_bundles
from gcnback._core.mir.regalloc.assign.register_file cimport (
    FILE_COUNT, Assignment, RegisterFiles, RegisterMove, add_moves, assign_precoloured, has_any,
    is_free, occupy, operand_code, placed, release,
)
from gcnback._core.mir.regalloc.assign.state cimport Assigner, BlockRegisters, register_of
from gcnback._core.mir.regalloc.edit cimport add_before, edge_place
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport NO_REG, SCC, VCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode, Trait, encoding_of, op_info
from gcnback._core.target.processor cimport Feature, has, mask_dwords

cdef enum:
    LOAD_SHADOW = 32  # instructions for which a load that nothing waits for may be in flight
    FEW_VALUES = 64


cdef void assign_registers(Function* function) noexcept nogil:
    cdef Assigner assigner
    cdef uint32_t bank
    memset(&assigner, 0, sizeof(Assigner))
    assigner.function = assigner.files.function = function
    assigner.infos = op_info(Opcode.NO_OPCODE)
    assigner.encodings = encoding_of(function.target, Opcode.NO_OPCODE)
    assigner.alternates = has(function.target, Feature.DUAL_ISSUE)
    assigner.files.locations = function.arena.make[Assignment](function.values.size)
    assigner.blocks = function.arena.make[BlockRegisters](function.blocks.size)
    assigner.entered = function.arena.make[uint32_t](function.values.size)
    coalesce_values(function, &assigner.coalescing)
    set_ceilings(&assigner)
    preassign_bundles(function, &assigner.coalescing)
    for bank in range(FILE_COUNT):
        assigner.files.banks[bank].ceiling = assigner.coalescing.tables[bank].ceiling
    assigner.files.live.reserve(function.arena, FEW_VALUES)
    for block in function.blocks:
        assign_block(&assigner, block)
    for block in function.blocks:
        reconcile_edges(&assigner, block)
    count_registers(&assigner)
    function.stage = Stage.ALLOCATED


cdef inline bint has_register(const Operand* operand) noexcept nogil:
    return operand.kind == OperandKind.VALUE and operand.value.bank != Bank.SCC_BIT


# Blocks and edges

cdef void assign_block(Assigner* assigner, MBlock* block) noexcept nogil:
    if block.index:
        inherit(assigner, block)
    instr = assign_entry(assigner, block)
    if block.logical_preds.size > 1 or block.linear_preds.size > 1:
        assigner.blocks[block.index].entry = record_registers(assigner, &block.live_in)
    while instr != NULL:
        if unlikely(assigner.coalescing.is_constrained[instr.mark.point] and has_precolours(instr)):
            assign_precoloured(&assigner.files, instr, &assigner.moves)
        else:
            assign_instr(assigner, instr)
        instr = instr.next
    assigner.blocks[block.index].exit = record_registers(assigner, &block.live_out)
    if assigner.function.kernel.usage.sgpr_spills or assigner.function.kernel.usage.vgpr_spills:
        hint_at_merges(assigner, block)


cdef void hint_at_merges(Assigner* assigner, MBlock* block) noexcept nogil:
    """A merge takes its registers from its first edge. Reloads on the others aim at those."""
    for value in block.live_out:
        succs = succs_for(block, value.bank)
        if succs.size == 1 and succs.items[0].index > block.index:
            interval = &assigner.coalescing.intervals[value.id]
            interval.hint = interval.hint if interval.hint else register_of(assigner, value) + 1


cdef uint8_t* record_registers(Assigner* assigner, Vec[Value*]* values) noexcept nogil:
    cdef uint8_t* regs = assigner.function.arena.make[uint8_t](values.size)
    cdef uint32_t i
    for i in range(values.size):
        regs[i] = register_of(assigner, values.items[i])
    return regs


cdef void recall_exit(Assigner* assigner, MBlock* block, bint is_logical) noexcept nogil:
    """Sets the locations of the values that leave by one kind of edge, without occupying them."""
    cdef uint32_t i
    regs = assigner.blocks[block.index].exit
    for i in range(block.live_out.size):
        if is_per_lane(block.live_out[i].bank) == is_logical:
            assigner.files.locations[block.live_out[i].id].reg = regs[i]


cdef MBlock* earliest(Vec[MBlock*]* preds) noexcept nogil:
    cdef MBlock* found = preds.items[0]
    for pred in preds[0]:
        if pred.index < found.index:
            found = pred
    return found


cdef inline bint is_live(RegisterFiles* files, const Value* value) noexcept nogil:
    cdef uint32_t rank = files.locations[value.id].rank
    return rank < files.live.size and files.live[rank] == value


cdef void return_to_exit(Assigner* assigner, MBlock* pred, bint is_logical) noexcept nogil:
    """Does what `recall_exit` does, but a value that has moved since gives up its registers."""
    cdef uint32_t i
    regs = assigner.blocks[pred.index].exit
    for i in range(pred.live_out.size):
        value = pred.live_out[i]
        if register_of(assigner, value) != regs[i] and is_per_lane(value.bank) == is_logical:
            if is_live(&assigner.files, value):
                release(&assigner.files, value)
            assigner.files.locations[value.id].reg = regs[i]


cdef void inherit(Assigner* assigner, MBlock* block) noexcept nogil:
    """Most values stay where the block before left them, so only the differences cost much."""
    cdef uint32_t i
    cdef bint has_lanes = block.logical_preds.size != 0
    files = &assigner.files
    if has_lanes and earliest(&block.logical_preds).index + 1 != block.index:
        return_to_exit(assigner, earliest(&block.logical_preds), True)
    if block.linear_preds.size and earliest(&block.linear_preds).index + 1 != block.index:
        return_to_exit(assigner, earliest(&block.linear_preds), False)
    for value in block.live_in:
        assigner.entered[value.id] = block.index
        if not is_live(files, value):
            occupy(files, value, register_of(assigner, value))
    for i in range(files.live.size if files.live.size > block.live_in.size else 0, 0, -1):
        value = files.live[i - 1]
        if assigner.entered[value.id] != block.index and (has_lanes or not is_per_lane(value.bank)):
            release(files, value)


cdef Instr* assign_entry(Assigner* assigner, MBlock* block) noexcept nogil:
    """Places the inputs or the phis, and returns the instruction after them."""
    cdef uint32_t round
    cdef int reg
    # Those with the better claims go first, so that no other takes their registers.
    for round in range(3):
        body = block.instrs.first
        while is_at_entry(body):
            if body.def_count and (round == 0 or body.defs[0].reg == NO_REG):
                if is_phi(body):
                    reg = phi_register(assigner, body, round)
                    assigner.moves.size = 0  # the edges make them
                else:
                    reg = arrival_register(body) % VGPR0
                if reg != NONE:
                    define(assigner, &body.defs[0], reg)
            body = body.next
    instr = block.instrs.first
    while instr != body:
        if instr.def_count:
            value = instr.defs[0].value
            instr.defs[0].reg = operand_code(value.bank, register_of(assigner, value))
            file = &assigner.files.banks[value.bank]
            file.used = max(file.used, register_of(assigner, value) + value.size)
            if instr.defs[0].is_last:
                release(&assigner.files, value)
        instr = instr.next
    return body


cdef int phi_register(Assigner* assigner, Instr* phi, uint32_t round) noexcept nogil:
    """Tries the preassigned register in round 0, an operand's in round 1, and any in round 2."""
    value = phi.defs[0].value
    cdef int reg
    cdef uint32_t i
    if round == 0:
        return claim_preassigned(assigner, phi, value, False)
    cdef Care care = ANY_FREE if assigner.coalescing.tables[value.bank].is_tight else UNRESERVED
    for i in range(phi.use_count if round == 1 else 0):
        use = &phi.uses[i]
        pred = preds_for(phi.block, value.bank).items[i]
        if use.kind == OperandKind.VALUE and pred.index < phi.block.index:
            reg = register_of(assigner, use.value) + use.offset
            if suits(assigner, phi, value, reg, care):
                return reg
    return NONE if round == 1 else choose(assigner, phi, value, False)


cdef void reconcile_edges(Assigner* assigner, MBlock* block) noexcept nogil:
    cdef uint32_t bank, i
    for bank in range(FILE_COUNT):
        preds = preds_for(block, bank)
        if preds.size > 1 and assigner.function.demand.dwords[bank]:
            for i in range(preds.size):
                recall_exit(assigner, preds.items[i], is_per_lane(bank))
                find_edge_moves(assigner, block, bank, i)
                if assigner.moves.size:
                    add_moves(assigner.function, edge_place(preds.items[i], bank), &assigner.moves)


cdef void find_edge_moves(
    Assigner* assigner, MBlock* block, uint32_t bank, uint32_t edge
) noexcept nogil:
    arena = assigner.function.arena
    regs = assigner.blocks[block.index].entry
    cdef uint32_t i, reg
    cdef Operand source
    for i in range(block.live_in.size):
        value = block.live_in[i]
        if value.bank == bank and register_of(assigner, value) != regs[i]:
            assigner.moves.push(
                arena, RegisterMove(value, placed(value, register_of(assigner, value)), regs[i])
            )
    phi = block.instrs.first
    while is_at_entry(phi):
        if is_phi(phi) and phi.defs[0].value.bank == bank:
            use = &phi.uses[edge]
            locate(assigner, use)
            source = use[0]
            source.is_last = False
            reg = phi.defs[0].reg
            if use.kind == OperandKind.VALUE:
                use.reg = reg
            if use.kind != OperandKind.UNDEFINED and source.reg != reg:
                assigner.moves.push(arena, RegisterMove(phi.defs[0].value, source, reg % VGPR0))
        phi = phi.next


# Instructions

cdef inline void locate(Assigner* assigner, Operand* use) noexcept nogil:
    if use.kind == OperandKind.VALUE:
        use.reg = operand_code(use.value.bank, register_of(assigner, use.value) + use.offset)


cdef inline void define(Assigner* assigner, Operand* result, uint32_t reg) noexcept nogil:
    occupy(&assigner.files, result.value, reg)
    result.reg = operand_code(result.value.bank, reg)


cdef inline void assign_instr(Assigner* assigner, Instr* instr) noexcept nogil:
    cdef uint32_t traits = assigner.infos[instr.op].traits, early = 0, i
    cdef Operand* tied = NULL
    cdef bint has_unread = False
    if unlikely(assigner.coalescing.is_constrained[instr.mark.point]):
        tied = tied_use(instr, traits)
        early = meet_constraints(assigner, instr, tied)
        has_unread = True
    pass_uses(assigner, instr)
    if traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        note_memory_operands(assigner, instr.uses, instr.use_count, instr.mark.point)
    for i in range(early, instr.def_count):
        result = &instr.defs[i]
        if has_register(result):
            has_unread |= result.is_last
            define(assigner, result, register_for(assigner, instr, i, tied))
        elif result.kind == OperandKind.VALUE:
            result.reg = SCC
    if unlikely(has_unread):
        release_dying(assigner, instr.defs, instr.def_count)
        if traits & Trait.READS_MEMORY:
            note_memory_operands(
                assigner, instr.defs, instr.def_count, instr.mark.point + LOAD_SHADOW
            )


cdef int meet_constraints(Assigner* assigner, Instr* instr, Operand* tied) noexcept nogil:
    """Returns how many results it has placed."""
    cdef uint32_t i
    if tied != NULL:
        make_exclusive(assigner, instr, tied)
    for i in range(instr.use_count):
        if instr.uses[i].reg == VCC and instr.uses[i].kind == OperandKind.VALUE:
            load_vcc(assigner, instr, &instr.uses[i])
    for i in range(instr.def_count):
        if instr.defs[i].reg == VCC:
            vacate_vcc(assigner, instr, True)
    if not (clobbers_early(instr, assigner.infos[instr.op].traits) and has_register(instr.defs)):
        return 0
    for i in range(instr.use_count):
        if instr.uses[i].reg != VCC:
            locate(assigner, &instr.uses[i])
    return place_early(assigner, instr)


cdef inline void pass_uses(Assigner* assigner, Instr* instr) noexcept nogil:
    """Gives them their registers, and frees those of the values that die here."""
    cdef Operand* use = instr.uses
    cdef Operand* end = use + instr.use_count
    while use != end:
        if use.kind == OperandKind.VALUE:
            if use.reg != VCC:
                locate(assigner, use)
            if use.is_last and use.value.bank != Bank.SCC_BIT:
                release(&assigner.files, use.value)
        use += 1


cdef void release_dying(Assigner* assigner, Operand* operands, uint32_t count) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        if operands[i].is_last and has_register(&operands[i]):
            release(&assigner.files, operands[i].value)


cdef void note_memory_operands(
    Assigner* assigner, Operand* operands, uint32_t count, uint32_t until
) noexcept nogil:
    cdef uint32_t i, first, reg
    for i in range(count):
        if operands[i].is_last and has_register(&operands[i]):
            value = operands[i].value
            first = register_of(assigner, value)
            for reg in range(first, first + value.size):
                assigner.memory_until[value.bank][reg] = until


cdef void copy_now(Assigner* assigner, Instr* instr, Value* result, Operand source) noexcept nogil:
    """Copies before `instr`, into registers that nothing else holds."""
    copy = add_before(assigner.function, instr, Opcode.P_COPY, 1, 1)
    copy.defs[0] = whole(result)
    copy.uses[0] = source
    locate(assigner, &copy.uses[0])
    release_dying(assigner, copy.uses, 1)
    define(assigner, copy.defs, find_room(assigner, copy, result, True))


cdef void make_exclusive(Assigner* assigner, Instr* instr, Operand* tied) noexcept nogil:
    """If anything else needs the tied operand's bits, the instruction overwrites a copy."""
    old = tied.value
    file = &assigner.files.banks[old.bank]
    cdef uint32_t i
    if tied.is_last and not has_any(file.shared, register_of(assigner, old), old.size):
        return
    copy_now(assigner, instr, instr.defs[0].value, tied[0])
    for i in range(instr.use_count if tied.is_last else 0):
        if instr.uses[i].kind == OperandKind.VALUE and instr.uses[i].value == old:
            instr.uses[i].value = instr.defs[0].value
    tied.value = instr.defs[0].value
    tied.is_last = True


cdef void load_vcc(Assigner* assigner, Instr* instr, Operand* use) noexcept nogil:
    """Copies a precoloured use into VCC, just for this instruction."""
    if register_of(assigner, use.value) == VCC:
        return
    vacate_vcc(assigner, instr, False)
    copy = add_before(assigner.function, instr, Opcode.P_COPY, 1, 1)
    copy.defs[0] = copy.uses[0] = use[0]
    copy.defs[0].is_last = copy.uses[0].is_last = False
    locate(assigner, &copy.uses[0])


cdef void vacate_vcc(Assigner* assigner, Instr* instr, bint spares_dying) noexcept nogil:
    """A mask that was split in VCC leaves two values there, and either may outlive the other."""
    cdef Operand source
    cdef uint32_t dwords = mask_dwords(assigner.function.target)
    while not is_free(&assigner.files.banks[<int>Bank.SGPR], VCC, dwords):
        holder = vcc_holder(assigner, dwords, instr if spares_dying else NULL)
        if holder == NULL:
            break
        source = whole(holder)
        source.is_last = True
        assigner.coalescing.intervals[holder.id].preassigned = 0
        copy_now(assigner, instr, holder, source)


cdef Value* vcc_holder(Assigner* assigner, uint32_t dwords, Instr* survived) noexcept nogil:
    for value in assigner.files.live:
        if value.bank == Bank.SGPR and VCC <= register_of(assigner, value) < VCC + dwords:
            if survived == NULL or not dies_in(survived, value):
                return value
    return NULL


cdef bint dies_in(const Instr* instr, const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if instr.uses[i].is_last and names(&instr.uses[i], value):
            return True
    return False


# Results

cdef inline int register_for(
    Assigner* assigner, Instr* instr, uint32_t index, const Operand* tied
) noexcept nogil:
    cdef int reg
    if unlikely(instr.defs[index].reg == VCC):
        return VCC
    if unlikely(tied != NULL and index == 0):
        return register_of(assigner, tied.value)
    if instr.op == Opcode.P_PARALLEL_COPY:
        return instr.uses[index].reg % VGPR0
    if instr.op == Opcode.P_BUILD or instr.op == Opcode.P_COPY:
        reg = choose_over_parts(assigner, instr, instr.defs[index].value)
        if reg != NONE:
            return reg
    return find_room(assigner, instr, instr.defs[index].value, True)


cdef inline int find_room(
    Assigner* assigner, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil:
    cdef int reg = choose(assigner, instr, value, reuses_dying)
    if unlikely(assigner.moves.size):
        make_moves(assigner, instr)
    return reg


cdef int place_early(Assigner* assigner, Instr* instr) noexcept nogil:
    """Returns how many results it has placed. Making room for one may move those before it."""
    cdef uint32_t count = early_results(instr), i
    for i in range(count):
        define(assigner, &instr.defs[i], find_room(assigner, instr, instr.defs[i].value, False))
    for i in range(count - 1):
        locate(assigner, &instr.defs[i])
    return count


cdef void make_moves(Assigner* assigner, Instr* instr) noexcept nogil:
    """The uses in other banks are left alone: a tied result may have taken over its name."""
    cdef uint32_t i
    bank = assigner.moves[0].value.bank
    add_moves(assigner.function, instr, &assigner.moves)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if in_bank(use, <Bank>bank) and use.reg != VCC:
            locate(assigner, use)
