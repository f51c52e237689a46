"""A shift or a mask that only picks part of a register becomes a selector of its user.

    %1 = v_lshrrev_b32 16, %x
    %2 = v_add_nc_u32 %1, %y            =>      %2 = v_add_nc_u32 %x, %y src0_sel=WORD_1

These encodings take fewer kinds of operand, so fold-operands tries this last.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.dead_code cimport remove_if_dead
from gcnback._core.mir.ir cimport Operand, OperandKind, is_vector, set_use
from gcnback._core.mir.operand_limits cimport is_inline
from gcnback._core.mir.peephole.modifiers cimport NO_CONSTANT, constant_held
from gcnback._core.target.isa.inst cimport VCC, Form
from gcnback._core.target.isa.opcode cimport (
    Format, OpInfo, Opcode, Trait, format_of, has_opcode, op_info,
)
from gcnback._core.target.processor cimport Feature, has


cdef uint32_t selector_for(uint64_t offset, uint64_t bits) noexcept nogil:
    if bits == 8 and offset & ~24ULL == 0:
        return offset // 8
    return WORD_0 + offset // 16 if bits == 16 and offset & ~16ULL == 0 else <uint64_t>DWORD


cdef Instr* neighbour(const Instr* user, const Operand* use) noexcept nogil:
    """The use's definition, if that is a plain vector instruction under the same exec."""
    if not is_vector(use):
        return NULL
    definition = use.value.definition
    if definition.form != Form.LONG or definition.block != user.block:
        return NULL
    return definition if definition.flags == user.flags else NULL


cdef bint find_field(const Instr* user, const Operand* use, SubDword* field) noexcept nogil:
    cdef const Instr* made = neighbour(user, use)
    cdef uint64_t offset = 0, bits, mask
    cdef uint32_t index = 0
    if made == NULL:
        return False
    if made.op == Opcode.V_BFE_U32 or made.op == Opcode.V_BFE_I32:
        offset, bits = constant_held(&made.uses[1]), constant_held(&made.uses[2])
    elif made.op == Opcode.V_LSHRREV_B32 or made.op == Opcode.V_ASHRREV_I32:
        index, offset = 1, constant_held(&made.uses[0])
        bits = 32 - offset
    elif made.op == Opcode.V_AND_B32:
        index = constant_held(&made.uses[1]) == NO_CONSTANT
        mask = constant_held(&made.uses[1 - index])
        bits = 8 if mask == 0xFF else 16 if mask == 0xFFFF else 0
    else:
        return False
    field.source, field.selector = made.uses[index], selector_for(offset, bits)
    field.is_signed = made.op == Opcode.V_BFE_I32 or made.op == Opcode.V_ASHRREV_I32
    if field.selector == DWORD or not is_vector(&field.source):
        return False
    return field.source.value.bank == use.value.bank


cdef void bypass(Instr* instr, uint32_t index, Operand source) noexcept nogil:
    definition = instr.uses[index].value.definition
    set_use(instr, index, source)
    remove_if_dead(definition)


cdef inline bint may_carry_into_vcc(const Target* target) noexcept nogil:
    """Where a sum need not carry, vcc is better kept for the compares."""
    return not has_opcode(target, Opcode.V_ADD_NC_U32)


cdef bint has_sdwa_form(const Target* target, const Instr* instr) noexcept nogil:
    cdef const OpInfo* info = op_info(instr.op)
    cdef uint32_t i
    if instr.mods.op_sel or instr.mods.clamp or instr.mods.omod or info.traits & Trait.TIED:
        return False
    if format_of(target, instr.op) not in (Format.VOP1, Format.VOP2):
        return False
    if instr.def_count != 1 and not may_carry_into_vcc(target):
        return False
    for i in range(instr.use_count):
        if not (is_vector(&instr.uses[i]) or has(target, Feature.SCALAR_SDWA_SOURCES)):
            return False
        if instr.uses[i].kind == OperandKind.IMMEDIATE:
            if not is_inline(target, &info.uses[i], instr.uses[i].imm):
                return False
    return instr.op in (
        Opcode.V_ADD_NC_U32, Opcode.V_SUB_NC_U32, Opcode.V_SUBREV_NC_U32, Opcode.V_MUL_U32_U24,
        Opcode.V_MUL_I32_I24, Opcode.V_AND_B32, Opcode.V_OR_B32, Opcode.V_XOR_B32,
        Opcode.V_LSHLREV_B32, Opcode.V_LSHRREV_B32, Opcode.V_ASHRREV_I32, Opcode.V_MIN_U32,
        Opcode.V_MAX_U32, Opcode.V_MIN_I32, Opcode.V_MAX_I32, Opcode.V_CLZ_I32_U32,
        Opcode.V_CVT_F32_U32, Opcode.V_CVT_F32_I32, Opcode.V_CVT_F32_F16, Opcode.V_ADD_F16,
        Opcode.V_SUB_F16, Opcode.V_MUL_F16, Opcode.V_MIN_F16, Opcode.V_MAX_F16, Opcode.V_RCP_F16,
        Opcode.V_SQRT_F16, Opcode.V_RSQ_F16, Opcode.V_EXP_F16, Opcode.V_LOG_F16,
        Opcode.V_CVT_F16_I16, Opcode.V_CVT_F16_U16,
        Opcode.V_ADD_CO_U32, Opcode.V_SUB_CO_U32, Opcode.V_SUBREV_CO_U32,
    )


cdef int select_fields(const Target* target, Instr* instr) noexcept nogil:
    cdef SubDword field
    cdef uint32_t count = 0, i
    for i in range(instr.use_count):
        if not find_field(instr, &instr.uses[i], &field) or not has_sdwa_form(target, instr):
            continue
        if op_info(instr.op).uses[i].is_float:
            if field.selector < WORD_0:
                continue
            field.is_signed = False
        if instr.form != Form.SDWA:
            instr.form = Form.SDWA
            if instr.def_count == 2:
                instr.defs[1].reg = VCC
            instr.mods.dst_sel = instr.mods.src_sel[0] = DWORD
            instr.mods.src_sel[1] = DWORD if instr.use_count == 2 else 0
        instr.mods.src_sel[i] = field.selector
        instr.mods.sext |= (1 if field.is_signed else 0) << i
        bypass(instr, i, field.source)
        count += 1
    return count


cdef int read_fields(const Target* target, Instr* instr) noexcept nogil:
    if instr.form != Form.LONG:
        return 0
    if instr.use_count <= 2 and has(target, Feature.SDWA_FORMS):
        return select_fields(target, instr)
    return 0
