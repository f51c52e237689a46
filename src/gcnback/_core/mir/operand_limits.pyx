from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Bank, Operand, OperandKind, in_bank, is_vector
from gcnback._core.target.isa.inst cimport LITERAL
from gcnback._core.target.isa.opcode cimport (
    Format, OpInfo, Opcode, Trait, constant_code, format_of, has_opcode, is_buffer, is_valu,
    op_info,
)
from gcnback._core.target.processor cimport Feature, has


cdef bint is_inline(const Target* target, const Slot* slot, uint64_t imm) noexcept nogil:
    return constant_code(target, slot, imm) != LITERAL


cdef bint is_literal(const Slot* slot, uint64_t imm) noexcept nogil:
    if slot.is_packed:
        return slot.bits == 32
    if slot.bits == 64 and slot.is_float:
        return <uint32_t>imm == 0
    # Whether a wider integer's literal is sign-extended varies: keep to where it is all one.
    return imm < 1ULL << 31 or 0 < slot.bits <= 32


cdef inline bint is_same(const Operand* a, const Operand* b) noexcept nogil:
    if a.kind != b.kind or a.size != b.size or a.reg != b.reg:
        return False
    return a.imm == b.imm and a.offset == b.offset  # of values, that compares their addresses


cdef bint repeats_earlier(const Instr* instr, const OpInfo* info, uint32_t index) noexcept nogil:
    """A register or a literal that is read twice crosses the bus once."""
    cdef uint32_t i
    for i in range(index):
        if is_same(&instr.uses[i], &instr.uses[index]):
            if info.uses[i].bits == info.uses[index].bits:
                return True
    return False


cdef inline bint is_mixed(uint32_t op) noexcept nogil:
    """LLVM's tools take the literal of these for a half, and refuse a wider one."""
    return op in (Opcode.V_FMA_MIX_F32, Opcode.V_FMA_MIXLO_F16, Opcode.V_FMA_MIXHI_F16)


cdef Fit short_form_fit(const Target* target, const Instr* instr, uint32_t at) noexcept nogil:
    """Where VOP3 takes no literal, the instruction must be able to shrink, with it as use 0."""
    cdef const OpInfo* info = op_info(instr.op)
    cdef Format format = format_of(target, instr.op)
    cdef uint32_t i
    if instr.mods.neg | instr.mods.abs | instr.mods.op_sel | instr.mods.clamp | instr.mods.omod:
        return DOES_NOT_FIT
    cdef bint has_literal_forms = instr.op == Opcode.V_MAD_F32 or (
        instr.op == Opcode.V_FMA_F32 and has_opcode(target, Opcode.V_FMAAK_F32)
    )
    if has_literal_forms and at == 2 and is_vector(&instr.uses[0]) + is_vector(&instr.uses[1]) == 1:
        factor = &instr.uses[is_vector(&instr.uses[0])]
        if factor.kind == OperandKind.IMMEDIATE and is_inline(target, &info.uses[0], factor.imm):
            return FITS_AS_FMAAK
    for i in range(instr.use_count):
        if i != at and not is_vector(&instr.uses[i]):
            return DOES_NOT_FIT
    if has_literal_forms:
        return FITS_AS_FMAAK if at == 2 else FITS_AS_FMAMK
    if info.traits & Trait.SHORT_ONLY or format == Format.VOP1:
        return FITS
    if format not in (Format.VOP2, Format.VOPC):
        return DOES_NOT_FIT
    if info.def_count != 1 and has_opcode(target, Opcode.V_ADD_NC_U32):
        return DOES_NOT_FIT  # Where carries are rare, vcc is better kept for the compares.
    return FITS_SHORT if at == 0 else FITS_COMMUTED if info.swapped else DOES_NOT_FIT


cdef Fit fit(const Target* target, const Instr* instr) noexcept nogil:
    cdef const OpInfo* info = op_info(instr.op)
    cdef uint32_t literals = 0, scalars = 0, literal_at = 0, i
    if is_buffer(format_of(target, instr.op)) and instr.uses[2].kind == OperandKind.IMMEDIATE:
        if instr.uses[2].imm > (0 if has(target, Feature.REGISTER_SOFFSET) else 64):
            return DOES_NOT_FIT  # the scalar offset has no room for a literal
    if instr.use_count > info.use_count:  # an image's addresses, which are all VGPRs
        return FITS
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.IMMEDIATE and not is_inline(target, &info.uses[i], use.imm):
            literals += not (literals and repeats_earlier(instr, info, i))
            literal_at = i
        elif use.kind == OperandKind.FIXED or in_bank(use, Bank.SGPR):
            scalars += not (scalars and repeats_earlier(instr, info, i))
    if literals > (0 if info.traits & Trait.CROSS_LANE else 1) or literals and is_mixed(instr.op):
        return DOES_NOT_FIT
    if not is_valu(format_of(target, instr.op)):
        return FITS
    if scalars + literals > (1 if info.traits & Trait.NARROW_BUS else target.constant_bus_limit):
        return DOES_NOT_FIT
    if literals and not has(target, Feature.VOP3_LITERAL):
        return short_form_fit(target, instr, literal_at)
    return FITS
