"""Turns allocated MIR into machine code, like LLVM's ExpandPostRAPseudos and ACO's lower_to_hw.

A real instruction is copied with its physical registers, in its long encoding. A pseudo-instruction
becomes a sequence, which the other modules of this folder write. Instructions that need the whole
wave, or whole quads, share one switch of exec for each run. A terminator absorbs a nearby copy of
exec or test of vcc:

    s[4:5] = p_copy exec
    p_set_exec and vcc          ->  s_and_saveexec_b64 s[4:5], vcc

It requires assigned registers. It leaves no pseudo-instruction, and as yet no waits or cures.
"""
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.code.expand.block_layout cimport lay_out_blocks
from gcnback._core.code.expand.copies cimport lower_copy
from gcnback._core.code.expand.frames cimport (
    begin_link, check_vgpr_block, guard_stack, lower_alloca, lower_call, lower_chain,
    lower_inactive_input, lower_prologue, lower_return,
)
from gcnback._core.code.expand.labels cimport split_at_labels
from gcnback._core.code.expand.m0 cimport (
    bound_lds_for, complete_gds_access, forget_m0, load_m0, lower_indexed_move, plan_lds_bound,
)
from gcnback._core.code.expand.repeated_moves cimport drop_repeated_moves
from gcnback._core.code.expand.scratch cimport set_up_scratch, use_descriptor
from gcnback._core.code.expand.spills cimport lower_spill_or_reload
from gcnback._core.code.expand.start cimport (
    lower_initial_exec, lower_start_in_place, lower_whole_quads, restore_live_mask,
)
from gcnback._core.code.expand.state cimport (
    THE_END, LoweredBlock, Lowering, add_inst, switch_lanes, switch_to_quads,
)
from gcnback._core.code.expand.symbolic cimport lower_address, lower_assembly
from gcnback._core.code.expand.waterfall cimport lower_waterfall
from gcnback._core.mir.immediates cimport (
    assembly_index, exec_update, swap_opcode, traversal_offset, traversal_opcode,
)
from gcnback._core.mir.ir cimport (
    Bank, ExecUpdate, Instr, InstrFlag, MBlock, Operand, OperandKind, Stage, in_bank,
)
from gcnback._core.module.module cimport Assembly
from gcnback._core.support.errors cimport ensure
from gcnback._core.target.abi.calling_convention cimport STACK_POINTER, first_temporary, has_stack
from gcnback._core.target.isa.inst cimport (
    EXEC, GDS, INLINE_ZERO, LITERAL, M0, NO_REG, SCC, VCC, VGPR0, Form, Inst,
)
from gcnback._core.target.isa.opcode cimport (
    FIRST_TIED_FORM, IMAGE_MOVES_RAY, IN_CONSTANT, IN_SCC, IN_VGPR, Format, Opcode, Slot, Trait,
    constant_code, encoding_of, has_opcode, is_valu, mask_opcode, op_info, untied_form,
)
from gcnback._core.target.isa.operand_sizes cimport shapes_for
from gcnback._core.target.isa.operands cimport address_use, use_slot
from gcnback._core.target.isa.rays cimport (
    DIRECTION_PART, MOVED_DIRECTION, MOVED_ORIGIN, ORIGIN_PART,
)
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    FUSION_WINDOW = 8  # how far from a terminator the instruction that it absorbs may be


cdef void lower(Function* function, Routine* routine) noexcept nogil:
    ensure(function.stage == Stage.ALLOCATED, "lowering needs registers")
    # A shader part ends in an empty block, which is laid out last.
    cdef uint32_t count = function.blocks.size + (function.kernel.shader.returns_values != 0)
    cdef LoweredBlock* blocks = function.arena.make[LoweredBlock](count)
    cdef Lowering lowering
    memset(&lowering, 0, sizeof(Lowering))
    lowering.function = function
    lowering.arena = routine.arena
    lowering.infos = op_info(Opcode.NO_OPCODE)
    lowering.encodings = encoding_of(function.target, Opcode.NO_OPCODE)
    lowering.shapes = shapes_for(function.target)
    lowering.first_spare = function.kernel.usage.sgprs
    if has_stack(function.kernel):
        lowering.first_spare = first_temporary(function.kernel) + 1  # that may hold SCC
    routine.target = function.target
    routine.kernel = function.kernel
    blocks[count - 1].next = THE_END
    for block in function.blocks:
        lower_block(&lowering, routine, block, &blocks[block.index])
    if routine.kernel.attributes.vgpr_block:
        check_vgpr_block(&lowering)
    lay_out_blocks(function, routine, blocks, count)
    if lowering.has_labels:
        split_at_labels(routine)


cdef void lower_block(
    Lowering* lowering, Routine* routine, MBlock* block, LoweredBlock* lowered
) noexcept nogil:
    lowering.out = &lowered.insts
    if block.instrs.size > 1:
        lowered.insts.reserve(lowering.arena, block.instrs.size + 1)
    lowered.next = block.linear_succs[0].index if block.linear_succs.size else <uint32_t>THE_END
    lowered.loop_depth = block.loop_depth
    lowered.is_edge = block.linear_preds.size == 1 and block.logical_preds.size == 0
    if block.index == 0:
        lower_initial_exec(lowering, block)
        set_up_scratch(lowering)
        if has(routine.target, Feature.LDS_BOUND_IN_M0):
            plan_lds_bound(lowering)
    if block.index == 0 and routine.kernel.shader.chaining:
        begin_link(lowering)
    if block.index == 0 and has_stack(lowering.function.kernel):
        lower_prologue(lowering)
    if block.index == 0:
        lower_whole_quads(lowering, block)
    last = block.instrs.last
    absorbed = absorbed_by(lowering, last)
    cdef uint32_t straight = lowered.insts.size, first
    for instr in block.instrs:
        lowering.position, first = instr.position, lowered.insts.size
        if instr != absorbed:
            lower_any(lowering, routine, instr, absorbed)
            if is_copy(instr.op):
                drop_repeated_moves(lowering, straight, first)
            elif lowering.encodings[instr.op].format == Format.PSEUDO:
                straight = lowered.insts.size
            if is_save(instr):
                lowered.save, lowered.saved_mask = lowered.insts.back(), instr.defs[0].value
    if last.op == Opcode.P_SET_EXEC:
        lowered.setter, lowered.exec_write = last, lowered.insts.back()
        if absorbed != NULL:
            lowered.save, lowered.saved_mask = lowered.exec_write, absorbed.defs[0].value
    lowering.position = 0
    switch_lanes(lowering, False)
    lowering.scc_is_live = False
    forget_m0(lowering)
    if last.op == Opcode.P_RETURN and routine.kernel.shader.returns_values:
        lowered.next = lowering.function.blocks.size
    elif last.op == Opcode.P_BRANCH:
        lowered.branch = Opcode.S_CBRANCH_SCC1 if absorbed == NULL else Opcode.S_CBRANCH_VCCNZ
        lowered.taken = block.linear_succs[0].index
        lowered.next = block.linear_succs[1].index
    elif block.linear_succs.size == 2:
        lowered.branch = Opcode.S_CBRANCH_EXECZ
        lowered.taken = block.linear_succs[1].index


cdef inline const Assembly* statement_of(Routine* routine, const Instr* instr) noexcept nogil:
    return &routine.module.assemblies[assembly_index(instr)]


cdef inline void lower_any(
    Lowering* lowering, Routine* routine, Instr* instr, const Instr* absorbed
) noexcept nogil:
    if instr.mods.flags & GDS:
        lower_instr(lowering, instr)
        complete_gds_access(lowering, routine.module.gds_bytes)
    elif lowering.encodings[instr.op].format != Format.PSEUDO:
        lower_instr(lowering, instr)
    elif instr.op == Opcode.P_ADDRESS:
        lower_address(lowering, instr)
    elif instr.op == Opcode.P_INLINE_ASM and statement_of(routine, instr).is_chain:
        lower_chain(lowering, statement_of(routine, instr), instr)
    elif instr.op == Opcode.P_INLINE_ASM:
        switch_lanes(lowering, False)
        guard_stack(lowering, instr, True)
        lower_assembly(lowering, routine, instr)
        forget_m0(lowering)
        guard_stack(lowering, instr, False)
    elif instr.op == Opcode.P_SET_EXEC:
        set_exec(lowering, instr, absorbed)
    else:
        lower_pseudo(lowering, instr)


cdef inline bint is_copy(uint32_t op) noexcept nogil:
    return op in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.P_BUILD, Opcode.P_PARALLEL_COPY)


cdef inline bint is_exec(const Operand* operand) noexcept nogil:
    return operand.kind == OperandKind.FIXED and operand.reg & ~1 == EXEC


cdef inline bint is_save(const Instr* instr) noexcept nogil:
    """Whether it is a copy of exec that becomes one move."""
    if instr.op != Opcode.P_COPY or not is_exec(&instr.uses[0]) or instr.defs[0].is_last:
        return False
    return in_bank(instr.defs, Bank.SGPR) and instr.defs[0].value.is_mask


cdef bint names_exec(const Instr* instr) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if is_exec(&instr.uses[i]):
            return True
    return False


cdef inline void choose_lanes(
    Lowering* lowering, const Instr* instr, bint is_vector
) noexcept nogil:
    cdef bint is_whole_wave = instr.flags & InstrFlag.WHOLE_WAVE != 0
    if instr.flags & InstrFlag.WHOLE_QUADS:
        switch_to_quads(lowering)
    elif (lowering.is_whole_wave or is_whole_wave) and (is_vector or names_exec(instr)):
        switch_lanes(lowering, is_whole_wave)


cdef void lower_pseudo(Lowering* lowering, Instr* instr) noexcept nogil:
    op = <Opcode>instr.op
    if is_copy(op):
        if has_no_effect(instr):
            return
        if in_bank(&instr.defs[0], Bank.WAVE_VGPR):
            switch_lanes(lowering, True)
        else:
            choose_lanes(lowering, instr, instr.defs[0].reg >= VGPR0)
        lower_copy(lowering, instr)
    elif op == Opcode.P_SPILL or op == Opcode.P_RELOAD and not instr.defs[0].is_last:
        lower_spill_or_reload(lowering, instr)
    elif op == Opcode.P_MOV_DPP:
        choose_lanes(lowering, instr, True)
        inst = add_inst(lowering, Opcode.V_MOV_B32, instr.defs[0].reg, instr.uses[0].reg, NO_REG)
        if instr.uses[0].kind == OperandKind.UNDEFINED:
            inst.src[0] = inst.dst[0]
        inst.form = instr.form
        inst.mods = instr.mods
    elif op == Opcode.P_INDEX_READ or op == Opcode.P_INDEX_WRITE:
        choose_lanes(lowering, instr, True)
        lower_indexed_move(lowering, instr)
    elif op == Opcode.P_WATERFALL:
        choose_lanes(lowering, instr, True)
        lower_waterfall(lowering, instr, lower_instr)
    elif op == Opcode.P_SWAP_LANES:
        choose_lanes(lowering, instr, True)
        inst = add_inst(lowering, swap_opcode(instr), instr.defs[0].reg, NO_REG, NO_REG)
        inst.src[1] = inst.dst[0]
        inst.src[0] = inst.dst[1] = inst.dst[0] + 1
    elif op == Opcode.P_TRAVERSE_STACK:
        choose_lanes(lowering, instr, True)
        lower_stack_traversal(lowering, instr)
    elif op == Opcode.P_INACTIVE_INPUT:
        lower_inactive_input(lowering, instr)
    elif op == Opcode.P_ASYNC_MARK or op == Opcode.P_ASYNC_WAIT:
        add_inst(lowering, op, NO_REG, NO_REG, NO_REG).mods = instr.mods
    elif op == Opcode.P_START_LANES:
        lower_start_in_place(lowering, instr)
    elif op == Opcode.P_CALL:
        lower_call(lowering, instr)
        forget_m0(lowering)
    elif op == Opcode.P_RETURN and lowering.function.kernel.is_function:
        lower_return(lowering)
    elif op == Opcode.P_RETURN:
        restore_live_mask(lowering, instr)
    elif op == Opcode.P_QUEUE_TRAP:  # It does not return, so it may take any register.
        add_inst(lowering, Opcode.S_MOV_B64, 0, instr.uses[0].reg, NO_REG)
        add_inst(lowering, Opcode.S_TRAP_FATAL, NO_REG, NO_REG, NO_REG).mods = instr.mods
    elif op == Opcode.P_ALLOCA:
        lower_alloca(lowering, instr)
    elif op == Opcode.P_SET_STACK:
        add_inst(lowering, Opcode.S_MOV_B32, STACK_POINTER, instr.uses[0].reg, NO_REG)


cdef inline bint has_no_effect(const Instr* copy) noexcept nogil:
    cdef uint32_t to = copy.defs[0].reg, i
    if copy.def_count == 1 and copy.defs[0].is_last:
        return True
    for i in range(copy.use_count):
        if copy.def_count > 1:
            to = copy.defs[i].reg
        if copy.uses[i].reg != to and copy.uses[i].kind != OperandKind.UNDEFINED:
            return False
        to += copy.uses[i].size
    return True


cdef inline void lower_instr(Lowering* lowering, const Instr* instr) noexcept nogil:
    info = &lowering.infos[instr.op]
    cdef uint32_t format = lowering.encodings[instr.op].format, i
    choose_lanes(lowering, instr, info.traits & Trait.READS_EXEC != 0)
    if lowering.must_bound_lds:
        bound_lds_for(lowering, instr.op)
    cdef uint32_t m0_use = load_m0(lowering, instr, info)
    inst = add_inst(lowering, instr.op, NO_REG, NO_REG, NO_REG)
    inst.mods, inst.alias_class = instr.mods, instr.alias_class
    cdef uint32_t is_long = is_valu(format) & (info.traits & Trait.SHORT_ONLY == 0)
    inst.form = instr.form if instr.form > Form.LONG else is_long * Form.LONG
    for i in range(instr.use_count):
        set_source(lowering, inst, i, &instr.uses[i])
        if inst.src[i] == SCC and instr.uses[i].is_last:
            lowering.scc_is_live = False
    if m0_use < info.use_count:
        inst.src[m0_use] = M0
    for i in range(instr.def_count):
        inst.dst[i] = instr.defs[i].reg
        if inst.dst[i] == SCC:
            lowering.scc_is_live = not instr.defs[i].is_last
    if info.traits & Trait.TIED and NO_REG not in (inst.dst[0], inst.src[info.use_count - 1]):
        inst.src[info.use_count - 1] = inst.dst[0]
        if info.image & IMAGE_MOVES_RAY:
            point_into_result(inst)
        if instr.op >= FIRST_TIED_FORM:
            inst.op, inst.src[info.use_count - 1] = untied_form(instr.op), NO_REG
    if format == Format.SCRATCH_MEMORY:
        if not has(lowering.function.target, Feature.ARCHITECTED_SCRATCH):
            use_descriptor(lowering, inst)


cdef void lower_stack_traversal(Lowering* lowering, const Instr* instr) noexcept nogil:
    cdef uint32_t op = traversal_opcode(instr), result = instr.defs[0].reg
    inst = add_inst(lowering, op, result, result + instr.defs[0].size - 1, instr.uses[0].reg)
    inst.src[2] = instr.uses[1].reg
    inst.mods.imm = traversal_offset(instr)


cdef void point_into_result(Inst* inst) noexcept nogil:
    """The origin and the direction of a ray that is moved are the end of the result."""
    inst.src[address_use(ORIGIN_PART)] = inst.dst[0] + MOVED_ORIGIN
    inst.src[address_use(DIRECTION_PART)] = inst.dst[0] + MOVED_DIRECTION


cdef inline void set_source(
    Lowering* lowering, Inst* inst, uint32_t index, const Operand* use
) noexcept nogil:
    if use.kind == OperandKind.IMMEDIATE:
        slot = use_slot(&lowering.infos[inst.op], index)
        set_constant(lowering.function.target, inst, index, slot, use)
    elif use.kind == OperandKind.UNDEFINED:
        inst.src[index] = anything(lowering, use_slot(&lowering.infos[inst.op], index), use.size)
    else:
        inst.src[index] = use.reg


cdef void set_constant(
    const Target* target, Inst* inst, uint32_t index, const Slot* slot, const Operand* use
) noexcept nogil:
    cdef uint64_t bits = use.imm
    if slot.bits == 0 and use.size == 1:  # a wave32 mask
        bits = <int32_t>bits
    inst.src[index] = LITERAL if slot.fixed == LITERAL else constant_code(target, slot, bits)
    if inst.src[index] != LITERAL:
        return
    if slot.bits == 64 and slot.is_float and not slot.is_packed:
        bits >>= 32
    inst.literal = bits & 0xFFFF if slot.bits == 16 else <uint32_t>bits


cdef uint32_t anything(Lowering* lowering, const Slot* slot, uint32_t size) noexcept nogil:
    kernel = lowering.function.kernel
    if slot.fixed or slot.places & IN_SCC:
        return slot.fixed if slot.fixed else <uint32_t>SCC
    if slot.bits == 0:
        return VCC
    if slot.places & IN_CONSTANT:
        return INLINE_ZERO
    if slot.places & IN_VGPR:
        kernel.usage.vgprs = max(kernel.usage.vgprs, size)
        return VGPR0
    kernel.usage.sgprs = max(kernel.usage.sgprs, size)
    return 0


# Terminators

cdef void set_exec(Lowering* lowering, const Instr* instr, const Instr* save) noexcept nogil:
    """`save` is a copy of the old exec that is to be made by the same instruction, or NULL."""
    update = exec_update(instr)
    cdef uint32_t op, i
    switch_lanes(lowering, False)
    if save != NULL and update == ExecUpdate.EXEC_AND:
        op = mask_opcode(lowering.function.target, Opcode.S_AND_SAVEEXEC_B32)
    elif save != NULL:
        op = mask_opcode(lowering.function.target, Opcode.S_AND_NOT0_SAVEEXEC_B32)
    elif update == ExecUpdate.EXEC_SET:
        op = mask_opcode(lowering.function.target, Opcode.S_MOV_B32)
    elif update == ExecUpdate.EXEC_AND or update == ExecUpdate.EXEC_BOTH:
        op = mask_opcode(lowering.function.target, Opcode.S_AND_B32)
    else:
        op = mask_opcode(lowering.function.target, Opcode.S_AND_NOT1_B32)
    inst = add_inst(lowering, op, EXEC if save == NULL else save.defs[0].reg, EXEC, NO_REG)
    if update != ExecUpdate.EXEC_SET:
        inst.dst[1] = SCC
    cdef uint32_t first = lowering.infos[op].use_count - instr.use_count
    for i in range(instr.use_count):
        set_source(lowering, inst, first + i, &instr.uses[i])


cdef Instr* absorbed_by(Lowering* lowering, Instr* terminator) noexcept nogil:
    """The instruction, if any, that becomes part of the block's last one."""
    target = lowering.function.target
    if terminator.op == Opcode.P_BRANCH and not has(target, Feature.SCALAR_LOAD_VCCZ_BUG):
        return vcc_test(lowering, terminator)
    if terminator.op != Opcode.P_SET_EXEC:
        return NULL
    if exec_update(terminator) == ExecUpdate.EXEC_AND_NOT:
        return exec_copy(terminator) if has_opcode(target, Opcode.S_AND_NOT0_SAVEEXEC_B64) else NULL
    return exec_copy(terminator) if exec_update(terminator) == ExecUpdate.EXEC_AND else NULL


cdef bint touches(const Operand* operands, uint32_t count, const Operand* other) noexcept nogil:
    cdef uint32_t i
    for i in range(count):
        if operands[i].reg - other.size < other.reg < operands[i].reg + operands[i].size:
            return True
    return False


cdef Instr* exec_copy(Instr* terminator) noexcept nogil:
    """A copy of exec whose result nothing needs before the end of the block."""
    cdef uint32_t _
    copy = terminator
    for _ in range(FUSION_WINDOW):
        copy = copy.prev
        if copy == NULL:
            return NULL
        if copy.op == Opcode.P_COPY and is_exec(&copy.uses[0]) and in_bank(copy.defs, Bank.SGPR):
            break
    else:
        return NULL
    if copy.defs[0].is_last or copy.flags or copy.defs[0].size != terminator.uses[0].size:
        return NULL
    instr = copy.next
    while instr != NULL and not touches(instr.uses, instr.use_count, copy.defs):
        instr = instr.next
    return copy if instr == NULL and copy.uses[0].reg == EXEC else NULL


cdef Instr* vcc_test(Lowering* lowering, Instr* branch) noexcept nogil:
    """An `s_and vcc, exec` for SCC alone. A comparison under this exec leaves other lanes zero."""
    if branch.uses[0].kind != OperandKind.VALUE:
        return NULL
    test = branch.uses[0].value.definition
    if test.op != mask_opcode(lowering.function.target, Opcode.S_AND_B32) or test.flags:
        return NULL
    mask = &test.uses[1] if is_exec(&test.uses[0]) else &test.uses[0]
    if not names_exec(test) or mask.kind != OperandKind.VALUE or mask.reg != VCC:
        return NULL
    if test.defs[0].kind == OperandKind.VALUE and not test.defs[0].is_last:
        return NULL
    compare = mask.value.definition
    if lowering.encodings[compare.op].format != Format.VOPC or compare.block != branch.block:
        return NULL
    if compare.flags or compare.defs[0].reg != VCC:
        return NULL
    instr = compare.next
    while instr != branch:
        if instr != test and touches(instr.defs, instr.def_count, mask):
            return NULL
        instr = instr.next
    instr = test.next
    while instr != branch and not touches(instr.uses, instr.use_count, branch.uses):
        instr = instr.next
    return test if instr == branch else NULL
