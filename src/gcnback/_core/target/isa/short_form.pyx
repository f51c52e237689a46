from gcnback._core.target.isa.inst cimport HIGH_RESULT, VCC, VGPR0, is_vgpr
from gcnback._core.target.isa.layout cimport names_half, writes_only_exec
from gcnback._core.target.isa.opcode cimport Format, Opcode, Slot, format_of
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    HALVED_VGPRS = VGPR0 + 128  # the end of those that a field can name if one bit picks the half


cdef inline bint fits_short_field(
    const Target* target, const Slot* slot, uint32_t operand, bint is_high
) noexcept nogil:
    if slot.bits == 0:
        return operand == VCC
    if names_half(target, slot) and is_vgpr(operand):
        return operand < HALVED_VGPRS and (not is_high or has(target, Feature.HIGH_HALF_OPERANDS))
    return not is_high


cdef bint fits_short_form(
    const Target* target, const OpInfo* info, const Inst* inst
) noexcept nogil:
    cdef const Slot* slot
    cdef uint32_t op_sel = inst.mods.op_sel, i
    for i in range(info.use_count):
        slot = &info.uses[i]
        if slot.fixed:
            if inst.src[i] != slot.fixed:
                return False
        elif i and slot.bits and not is_vgpr(inst.src[i]):
            return False
        if not fits_short_field(target, slot, inst.src[i], op_sel >> i & 1):
            return False
    if writes_only_exec(target, info):
        return True
    for i in range(info.def_count):
        if not fits_short_field(target, &info.defs[i], inst.dst[i], op_sel & HIGH_RESULT):
            return False
    return True


cdef bint takes_high_halves(const Target* target, uint32_t op) noexcept nogil:
    if has(target, Feature.HIGH_HALF_OPERANDS):
        return True
    return has(target, Feature.TRUE16_ENCODING) and format_of(target, op) == Format.VOP3 and (
        op not in (
            Opcode.V_CNDMASK_B16, Opcode.V_AND_B16, Opcode.V_OR_B16, Opcode.V_XOR_B16,
            Opcode.V_LSHLREV_B16, Opcode.V_LSHRREV_B16, Opcode.V_ASHRREV_I16, Opcode.V_MUL_LO_U16,
            Opcode.V_MIN_U16, Opcode.V_MIN_I16, Opcode.V_MAX_U16, Opcode.V_MAX_I16
        )
    )
