"""An operand that must be in SGPRs may differ between lanes, so the instruction runs in a loop.

This is the waterfall loop of LLVM and Mesa. Each round serves the lanes that agree with the first
one left. It is made only after allocation, so no earlier pass sees its blocks or its exec.

        s_mov_b64 saved, exec
    A:  v_readfirstlane_b32 s0, v0
        v_cmp_eq_u32 matching, s0, v0
        s_and_saveexec_b64 matching, matching
        (the instruction, with s0 for v0)
        s_xor_b64 exec, exec, matching
        s_cbranch_execnz A
        s_mov_b64 exec, saved
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.code.expand.labels cimport add_label
from gcnback._core.code.expand.state cimport add_inst
from gcnback._core.mir.ir cimport Operand, OperandKind, absent, is_vector
from gcnback._core.mir.waterfall cimport (
    MATCHING, SAVED_EXEC, SPARE_MASK, needs_scalars, wrapped_opcode,
)
from gcnback._core.target.isa.immediates cimport set_target_block
from gcnback._core.target.isa.inst cimport EXEC, INLINE_ZERO, MAX_SOURCES, NO_REG, SCC, TFE, Form
from gcnback._core.target.isa.opcode cimport Opcode, Trait, mask_opcode


cdef inline uint32_t mask(const Instr* waterfall, uint32_t which) noexcept nogil:
    return waterfall.defs[waterfall.def_count - which].reg


cdef void add_mask_operation(
    Lowering* lowering, uint32_t op32, uint32_t to, uint32_t a, uint32_t b
) noexcept nogil:
    op = mask_opcode(lowering.function.target, op32)
    inst = add_inst(lowering, op, to, a, b)
    if lowering.infos[op].def_count == 2:
        inst.dst[1] = SCC


cdef void add_vector(
    Lowering* lowering, uint32_t op, uint32_t to, uint32_t a, uint32_t b
) noexcept nogil:
    inst = add_inst(lowering, op, to, a, b)
    if not lowering.infos[op].traits & Trait.SHORT_ONLY:
        inst.form = Form.LONG


cdef void match_first_lane(
    Lowering* lowering, const Instr* waterfall, uint32_t scalars, const Operand* use, bint is_first
) noexcept nogil:
    """Reads the first lane into `scalars`, and keeps the lanes that agree in the matching mask."""
    cdef uint32_t matching = mask(waterfall, MATCHING), spare = mask(waterfall, SPARE_MASK), i
    cdef uint32_t op = Opcode.V_CMP_EQ_U32 if use.size == 1 else Opcode.V_CMP_EQ_U64
    for i in range(use.size):
        add_vector(lowering, Opcode.V_READFIRSTLANE_B32, scalars + i, use.reg + i, NO_REG)
    for i in range(0, use.size, 2):
        add_vector(lowering, op, matching if is_first else spare, scalars + i, use.reg + i)
        if not is_first:
            add_mask_operation(lowering, Opcode.S_AND_B32, matching, matching, spare)
        is_first = False


cdef void take_tied_operand(Lowering* lowering, Instr* inner) noexcept nogil:
    """The result has registers of its own, so it starts as a copy, or as zeros for a status."""
    cdef uint32_t i
    info = &lowering.infos[inner.op]
    tied = &inner.uses[info.use_count - 1]
    if info.traits & Trait.TIED and is_vector(tied) and inner.defs[0].kind == OperandKind.VALUE:
        for i in range(tied.size):
            add_vector(lowering, Opcode.V_MOV_B32, inner.defs[0].reg + i, tied.reg + i, NO_REG)
    elif inner.mods.flags & TFE:
        for i in range(inner.defs[0].size):
            add_vector(lowering, Opcode.V_MOV_B32, inner.defs[0].reg + i, INLINE_ZERO, NO_REG)


cdef void lower_waterfall(Lowering* lowering, const Instr* instr, LowerInstr lower) noexcept nogil:
    cdef Operand uses[MAX_SOURCES]
    cdef uint32_t first = is_vector(&instr.defs[0]), scalars = first, i
    cdef uint32_t matching = mask(instr, MATCHING), saved = mask(instr, SAVED_EXEC)
    cdef Operand result = instr.defs[0] if first else absent()
    cdef Instr inner = instr[0]
    inner.op, inner.defs, inner.uses = wrapped_opcode(instr), &result, &uses[0]
    info = &lowering.infos[inner.op]
    inner.def_count, inner.use_count = info.def_count, instr.use_count - 1
    memcpy(uses, instr.uses, inner.use_count * sizeof(Operand))
    take_tied_operand(lowering, &inner)
    if instr.def_count == first + SPARE_MASK:  # No operand is divergent.
        lower(lowering, &inner)
        return
    add_mask_operation(lowering, Opcode.S_MOV_B32, saved, EXEC, NO_REG)
    add_label(lowering)
    for i in range(inner.use_count):
        if is_vector(&uses[i]) and needs_scalars(info, i):
            match_first_lane(lowering, instr, instr.defs[scalars].reg, &uses[i], scalars == first)
            uses[i], scalars = instr.defs[scalars], scalars + 1
    add_mask_operation(lowering, Opcode.S_AND_SAVEEXEC_B32, matching, matching, NO_REG)
    if inner.op == Opcode.V_READLANE_B32:
        add_vector(lowering, inner.op, mask(instr, SPARE_MASK), uses[0].reg, uses[1].reg)
        add_vector(lowering, Opcode.V_MOV_B32, result.reg, mask(instr, SPARE_MASK), NO_REG)
    else:
        lower(lowering, &inner)
    add_mask_operation(lowering, Opcode.S_XOR_B32, EXEC, EXEC, matching)
    set_target_block(add_inst(lowering, Opcode.S_CBRANCH_EXECNZ, NO_REG, NO_REG, NO_REG), 0)
    add_label(lowering)
    add_mask_operation(lowering, Opcode.S_MOV_B32, EXEC, saved, NO_REG)
