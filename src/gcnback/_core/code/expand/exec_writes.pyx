"""`structurize` saves, narrows and restores exec at every divergent branch, since any block may yet
receive the allocator's copies. Only now is it known which blocks are empty. Then

    v_cmp_lt_f32 vcc, v0, v1
    s_and_saveexec_b32 s0, vcc          The first side is empty.
    s_and_not1_b32 exec, s0, exec       An outer restore block makes this mask's own needless.

becomes `v_cmpx_nlt_f32 v0, v1`. LLVM's SIOptimizeExecMasking and ACO's branch optimizations find
such sequences in the finished code. Here each block remembers the MIR that its writes of exec came
from, so a count of each mask's uses serves for liveness.
"""
from libc.string cimport memmove

from gcnback._core.code.operand_view cimport Span, View, look_at, reads, writes, writes_exec
from gcnback._core.mir.immediates cimport exec_update
from gcnback._core.mir.ir cimport ExecUpdate, Instr, Operand, OperandKind
from gcnback._core.target.isa.inst cimport EXEC, NO_REG, Form, Inst
from gcnback._core.target.isa.layout cimport writes_only_exec
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, has_opcode, mask_opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:  # The table lists so many predicates for a type, and complements stand opposite.
    INTEGER_PREDICATES = 6
    FLOAT_PREDICATES = 14


cdef void count_uses(ExecTidier* t, const Instr* instr, int change) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        if instr.uses[i].kind == OperandKind.VALUE:
            t.readers[instr.uses[i].value.id] += change


cdef uint32_t* readers(ExecTidier* t) noexcept nogil:
    """Allocation does not keep `use_count` exact."""
    if t.readers == NULL:
        t.readers = t.arena.make[uint32_t](t.function.values.size)
        for block in t.function.blocks:
            for instr in block.instrs:
                count_uses(t, instr, 1)
    return t.readers


cdef void forget_write(ExecTidier* t, LoweredBlock* lowered) noexcept nogil:
    readers(t)
    count_uses(t, lowered.setter, -1)
    lowered.setter = NULL


cdef void remove_inst(LoweredBlock* lowered, const Inst* inst) noexcept nogil:
    insts = &lowered.insts
    cdef uint32_t i = insts.size - 1
    while insts.items[i] != inst:
        i -= 1
    insts.size -= 1
    memmove(insts.items + i, insts.items + i + 1, (insts.size - i) * sizeof(Inst*))


cdef inline bint narrows(const LoweredBlock* lowered) noexcept nogil:
    """Whether it ends by keeping only the lanes that are in a mask, or those that are not."""
    if lowered.setter == NULL or lowered.setter.uses[0].kind != OperandKind.VALUE:
        return False
    return exec_update(lowered.setter) in (ExecUpdate.EXEC_AND, ExecUpdate.EXEC_AND_NOT)


cdef void rewrite_narrowing(ExecTidier* t, LoweredBlock* lowered) noexcept nogil:
    """Makes the instruction agree with the block's `setter` and `save`."""
    cdef bint keeps = exec_update(lowered.setter) == ExecUpdate.EXEC_AND
    cdef uint32_t mask = lowered.setter.uses[0].reg, op
    inst = lowered.exec_write
    if lowered.save == inst:
        op = Opcode.S_AND_SAVEEXEC_B32 if keeps else Opcode.S_AND_NOT0_SAVEEXEC_B32
    else:
        op = Opcode.S_AND_B32 if keeps else Opcode.S_AND_NOT1_B32
        inst.dst[0], inst.src[0], inst.src[1] = EXEC, EXEC, mask
    inst.op = mask_opcode(t.function.target, op)


cdef bint enter_second_side(ExecTidier* t, LoweredBlock* fork, LoweredBlock* second) noexcept nogil:
    if not narrows(fork) or second.setter == NULL or second.insts.size != 1:
        return False
    if exec_update(second.setter) not in (ExecUpdate.EXEC_REST, ExecUpdate.EXEC_BOTH):
        return False
    if fork.save == fork.exec_write:
        if not has_opcode(t.function.target, Opcode.S_AND_NOT0_SAVEEXEC_B64):
            return False
    sides = &fork.setter.block.logical_succs
    if sides.size != 2 or second.setter.block.linear_succs[0].index != max(
        sides[0][0].index, sides[0][1].index
    ):
        return False
    fork.setter.mods.imm = ExecUpdate.EXEC_AND + ExecUpdate.EXEC_AND_NOT - exec_update(fork.setter)
    rewrite_narrowing(t, fork)
    forget_write(t, second)
    second.insts.size = 0
    return True


cdef void drop_unused_save(ExecTidier* t, LoweredBlock* lowered) noexcept nogil:
    save = lowered.save
    if save == NULL or readers(t)[lowered.saved_mask.id]:
        return
    if save != lowered.exec_write:
        remove_inst(lowered, save)
    elif narrows(lowered):
        lowered.save = NULL
        rewrite_narrowing(t, lowered)


cdef uint32_t compare_into_exec(uint32_t op, bint is_inverted) noexcept nogil:
    """The v_cmpx for a v_cmp or for its complement, or NO_OPCODE."""
    cdef uint32_t first = Opcode.V_CMP_LT_F16, count = FLOAT_PREDICATES
    cdef uint32_t first_into_exec = Opcode.V_CMPX_LT_F16
    if Opcode.V_CMP_CLASS_F16 <= op <= Opcode.V_CMP_CLASS_F64 and not is_inverted:
        return op - Opcode.V_CMP_CLASS_F16 + Opcode.V_CMPX_CLASS_F16
    if Opcode.V_CMP_LT_I16 <= op <= Opcode.V_CMP_GE_U64:
        first, count = Opcode.V_CMP_LT_I16, INTEGER_PREDICATES
        first_into_exec = Opcode.V_CMPX_LT_I16
    elif not Opcode.V_CMP_LT_F16 <= op <= Opcode.V_CMP_NLT_F64:
        return Opcode.NO_OPCODE
    cdef uint32_t predicate = (op - first) % count
    op += first_into_exec - first
    return op - predicate + (count - 1 - predicate) if is_inverted else op


cdef Inst* movable_compare(
    ExecTidier* t, LoweredBlock* lowered, const Operand* mask
) noexcept nogil:
    """The instruction that writes the mask, if it would give the same at the end of the block."""
    cdef View view, compare
    cdef uint32_t last = lowered.insts.size - 1, at = last, i
    while True:
        if at == 0:
            return NULL
        at -= 1
        look_at(&t.tables, lowered.insts[at], &compare)
        if writes(&compare, Span(mask.reg, mask.reg + mask.size)):
            break
        if writes_exec(&compare) or compare.info.traits & (Trait.HAS_EFFECT | Trait.READS_M0):
            return NULL
    if compare.format != Format.VOPC or compare.inst.form != Form.LONG:
        return NULL
    for i in range(at + 1, last + 1):
        look_at(&t.tables, lowered.insts[i], &view)
        if reads(&compare, view.defs[0]) | reads(&compare, view.defs[1]):
            return NULL
    return lowered.insts[at]


cdef inline bint gains_beside_a_save(const ExecTidier* t) noexcept nogil:
    """A move and a v_cmpx are as long as what they replace, but no scalar instruction has to wait
    for the vector unit."""
    return writes_only_exec(t.function.target, &t.tables.infos[<int>Opcode.V_CMPX_LT_F32])


cdef void fuse_compare(ExecTidier* t, LoweredBlock* lowered) noexcept nogil:
    if lowered.setter != NULL and not (
        lowered.insts.size and lowered.insts.back() == lowered.exec_write
    ):
        forget_write(t, lowered)
    # On RDNA 1 the cure of a hazard would cost what the v_cmpx saves.
    if not narrows(lowered) or has(t.function.target, Feature.RDNA1_HAZARDS):
        return
    mask, write = &lowered.setter.uses[0], lowered.exec_write
    made = mask.value.definition
    if made.block != lowered.setter.block or lowered.save == write and not gains_beside_a_save(t):
        return
    op = compare_into_exec(made.op, exec_update(lowered.setter) == ExecUpdate.EXEC_AND_NOT)
    if op == Opcode.NO_OPCODE or readers(t)[mask.value.id] != 1:
        return
    compare = movable_compare(t, lowered, mask)
    if compare == NULL:
        return
    remove_inst(lowered, compare)
    if lowered.save == write:
        write.op = mask_opcode(t.function.target, Opcode.S_MOV_B32)
        write.src[0], write.src[1], write.dst[1] = EXEC, NO_REG, NO_REG
    else:
        lowered.insts.size -= 1
    compare.op = op
    if writes_only_exec(t.function.target, &t.tables.infos[op]):
        compare.dst[0] = EXEC
    lowered.insts.push(t.arena, compare)
