"""Spreads an instruction's operands over the fields of its layout, and packs them."""
from cython cimport unlikely
from libc.string cimport memset

from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.formats cimport APPLIES_SCALES, SCALE_A
from gcnback._core.target.isa.inst cimport (
    AGPR0, EXEC, GLC, HIGH_RESULT, LITERAL, M0, NO_REG, NULL_REG, VCC, VGPR0, Form, is_vgpr,
)
from gcnback._core.target.isa.layout cimport (
    DPP16_MARKER, DPP16_WORD, DPP8_MARKER, DPP8_WORD, LONG_DPP16_WORD, MFMA_SCALES,
    SDWA_COMPARE_WORD, SDWA_MARKER, SDWA_WORD, VOP3_CARRY, VOPD_X, VOPD_Y, Fields, has_carry,
    has_field, has_truth_table, image_layout, is_atomic, is_mixed_precision, is_short_lane_access,
    is_tied, long_opcode_base, names_half, no_scalar_base, renumbered, scalar_offset,
    scalar_offset_unit, spells_m0, writes_only_exec,
)
from gcnback._core.target.isa.opcode cimport (
    Format, OpInfo, Opcode, Trait, encoding_of, is_buffer, is_salu, is_valu, op_info,
)
from gcnback._core.target.isa.operand_sizes cimport shapes_for, uses_literal
from gcnback._core.target.isa.operands cimport address_register, most_address_operands
from gcnback._core.target.processor cimport Family, Feature, has

include "pack.pxi"


cdef inline uint32_t operand_field(const Target* target, uint32_t operand) noexcept nogil:
    if unlikely((operand >= AGPR0) | (operand | 1 == NULL_REG)):
        return operand - (AGPR0 - VGPR0) if operand >= AGPR0 else renumbered(target, operand)
    return operand


cdef inline void fill_operands(
    const Target* target, const Inst* inst, const OpInfo* info, Fields* f
) noexcept nogil:
    """For the ALUs."""
    cdef uint32_t said = (1 << info.use_count) - 1 & ~shapes_for(target)[inst.op].unsaid
    cdef uint32_t* field = &f.src0  # the others follow it
    while said:
        field[0] = operand_field(target, inst.src[trailing_zeros(said)])
        field, said = field + 1, said & said - 1
    if info.def_count and not info.defs[0].fixed:
        f.dst = operand_field(target, inst.dst[0])


cdef void name_halves(const Inst* inst, const OpInfo* info, Fields* f) noexcept nogil:
    """In a short encoding, op_sel goes into the numbers of the VGPRs."""
    cdef uint32_t* field = &f.src0
    cdef uint32_t use
    for use in range(info.use_count):
        if has_field(info, use):
            field[0] |= 128 if inst.mods.op_sel >> use & 1 and is_vgpr(inst.src[use]) else 0
            field += 1
    if info.def_count and not info.defs[0].fixed and inst.mods.op_sel & HIGH_RESULT:
        f.dst |= 128


cdef inline void fill_scalar(
    const Target* target, const Inst* inst, const OpInfo* info, uint32_t format, Fields* f
) noexcept nogil:
    if format == Format.SOPK and (info.def_count == 0 or info.defs[0].fixed):
        f.dst = f.src0
    elif format == Format.SOP1 and info.use_count == 0:
        f.src0 = inst.mods.imm
    elif spells_m0(info, format):
        f.src0 = renumbered(target, M0)
    elif format == Format.SOPC and info.use_count == 1:
        f.src1 = inst.mods.imm


cdef inline uint32_t fill_long(
    const Target* target, const Inst* inst, const OpInfo* info, uint32_t format, Fields* f
) noexcept nogil:
    """Returns the layout."""
    cdef uint32_t use
    if format == Format.VOP3P:
        if not is_mixed_precision(info):
            for use in range(3):
                f.mods.op_sel_hi |= (not info.uses[use].is_packed) << use
    elif format == Format.MFMA:
        f.in_agprs = inst.dst[0] >= AGPR0
        f.agpr_factors = (inst.src[0] >= AGPR0) | (inst.src[1] >= AGPR0) << 1
    elif inst.op == Opcode.V_INTERP_MOV_F32:
        f.src0 = inst.mods.imm >> 8
    if format > Format.VOP3:
        return format
    if has_truth_table(inst.op):
        f.mods.neg, f.mods.abs, f.mods.omod = inst.mods.imm, inst.mods.imm >> 3, inst.mods.imm >> 6
    if is_short_lane_access(target, inst.op):
        f.op -= long_opcode_base(target, Format.VOP2)
        return Format.VOP2
    f.op += long_opcode_base(target, format)
    if is_tied(info, 2) and info.uses[2].bits == 16:
        f.mods.op_sel &= ~4
    if writes_only_exec(target, info):
        f.dst = EXEC
    f.carry = renumbered(target, inst.dst[1])
    return <uint32_t>VOP3_CARRY if has_carry(info) else <uint32_t>Format.VOP3


cdef uint32_t extension_word(
    const Target* target, const Inst* inst, uint32_t format, Fields* f
) noexcept nogil:
    """Moves the first source to a DPP or SDWA word, and leaves its marker behind."""
    cdef uint32_t layout = DPP16_WORD, marker = DPP16_MARKER, word = 0
    if inst.form == Form.LONG_DPP16:
        layout = LONG_DPP16_WORD
    elif inst.form == Form.DPP8 or inst.form == Form.LONG_DPP8:
        layout, marker = DPP8_WORD, DPP8_MARKER + inst.mods.fetch_inactive
    elif inst.form == Form.SDWA:
        layout, marker = SDWA_WORD, SDWA_MARKER
        f.scalars = (f.src0 < VGPR0) | (format != Format.VOP1 and f.src1 < VGPR0) << 1
        if format == Format.VOPC:
            layout = SDWA_COMPARE_WORD
            f.has_register = inst.dst[0] != VCC and not writes_only_exec(target, op_info(inst.op))
            f.carry = inst.dst[0] if f.has_register else 0
    pack(target.family, layout, f, &word)
    f.src0 = marker
    return word


cdef inline uint32_t optional(uint32_t operand) noexcept nogil:
    return 0 if operand == NO_REG else operand


cdef inline void fill_scalar_memory(
    const Target* target, const Inst* inst, const OpInfo* info, Fields* f
) noexcept nogil:
    f.dst = renumbered(target, inst.dst[0]) if info.def_count else inst.mods.channels
    if info.use_count == 0:
        return
    f.src0 = inst.src[0]
    if target.family >= Family.GFX10_1:
        f.src1 = renumbered(target, <uint32_t>NULL_REG if inst.src[1] == NO_REG else inst.src[1])
    elif inst.src[1] == NO_REG:
        f.has_immediate = True
    elif inst.mods.imm == 0:
        f.mods.imm = inst.src[1] * scalar_offset_unit(target)
    else:
        f.has_immediate = f.has_register = True
        f.src1 = inst.src[1]


cdef uint32_t encode_literal_offset(const Target* target, Fields* f, uint32_t* out) noexcept nogil:
    """On gfx7, an offset beyond the field follows as a literal."""
    cdef uint32_t dwords = <uint32_t>f.mods.imm // 4
    f.has_immediate, f.mods.imm = False, 4 * LITERAL
    cdef uint32_t count = pack(target.family, Format.SMEM, f, out)
    out[count] = dwords
    return count + 1


cdef inline void fill_vector_memory(
    const Target* target, const Inst* inst, const OpInfo* info, uint32_t format, Fields* f
) noexcept nogil:
    cdef uint32_t data = 0
    cdef bint is_bare
    if info.def_count:
        f.dst = optional(inst.dst[0])
    if info.use_count and not info.uses[0].fixed:
        f.src0 = optional(inst.src[0])
    if format == Format.DS:
        if info.use_count > 1 and has_field(info, 1):
            data = f.src1 = inst.src[1]
        if info.use_count > 2:
            f.src2 = inst.src[2]
    elif is_buffer(format):
        if info.use_count:
            f.src1, f.src2 = inst.src[1], renumbered(target, scalar_offset(target, inst.src[2]))
        if info.use_count > 3 and not info.uses[3].fixed:
            f.dst = inst.src[3]
    else:
        f.has_register = inst.src[0] != NO_REG
        f.src1 = inst.src[1] if info.use_count else <uint32_t>NO_REG
        if f.src1 == NO_REG:
            is_bare = not (f.has_register or has(target, Feature.SCRATCH_TWO_ADDRESSES))
            f.src1 = 0x7F if is_bare else no_scalar_base(target)
        if info.use_count > 2 and has_field(info, 2):
            data = f.src2 = inst.src[2]
    f.in_agprs = max(f.dst, data) >= AGPR0
    if is_atomic(info) and format != Format.DS:
        f.mods.cache = f.mods.cache & ~GLC | (inst.dst[0] != NO_REG)


cdef uint32_t address_bytes(
    const Target* target, const Inst* inst, uint32_t first, uint32_t end
) noexcept nogil:
    """Up to four VGPRs of an image's address."""
    cdef uint32_t word = 0, i
    for i in range(first, min(first + 4, end)):
        word |= (address_register(target, op_info(inst.op), inst, i) & 255) << 8 * (i - first)
    return word


cdef uint32_t encode_image(
    const Target* target, const Inst* inst, const OpInfo* info, Fields* f, uint32_t* out
) noexcept nogil:
    cdef uint32_t operands = inst.mods.extra_addresses + 1, count, word
    cdef bint returns = info.def_count and inst.dst[0] != NO_REG
    f.dst = inst.dst[0] if returns else inst.src[3]
    f.src0, f.src1, f.src2 = inst.src[0], inst.src[1], optional(inst.src[2])
    f.in_agprs = f.dst >= AGPR0
    if is_atomic(info):
        f.mods.cache = f.mods.cache & ~GLC | returns
    if target.family >= Family.GFX12:
        operands = most_address_operands(target, info, &inst.mods)
        f.vgprs = address_bytes(target, inst, 0, operands)
        f.src0 = address_bytes(target, inst, 4, operands)
    else:
        f.address_words = (operands + 2) // 4
    count = pack(target.family, image_layout(target, inst.op, info.image), f, out)
    for word in range(f.address_words):
        out[count + word] = address_bytes(target, inst, 1 + 4 * word, operands)
    return count + f.address_words


cdef uint32_t encode_pair(const Target* target, const Inst* pair, uint32_t* out) noexcept nogil:
    cdef Fields f
    cdef uint32_t words[2]
    cdef uint32_t count = 2, half
    out[0] = out[1] = 0
    for half in range(2):
        info = op_info(pair[half].op)
        memset(&f, 0, sizeof(f))
        f.op = encoding_of(target, pair[half].op).dual - 1
        fill_operands(target, &pair[half], info, &f)
        pack(target.family, VOPD_Y if half else VOPD_X, &f, words)
        out[0], out[1] = out[0] | words[0], out[1] | words[1]
        if uses_literal(shapes_for(target), &pair[half]):
            out[2], count = pair[half].literal, 3
    return count


cdef uint32_t encode_scaled_product(
    const Target* target, const Inst* inst, const OpInfo* info, Fields* f, uint32_t* out
) noexcept nogil:
    f.src0, f.src1 = inst.src[SCALE_A], inst.src[SCALE_A + 1]
    cdef uint32_t count = pack(target.family, MFMA_SCALES, f, out)
    f.dst, f.src2 = inst.dst[0], operand_field(target, inst.src[info.use_count - 1])
    f.src0, f.src1 = operand_field(target, inst.src[0]), operand_field(target, inst.src[1])
    f.mods.abid = APPLIES_SCALES
    fill_long(target, inst, info, Format.MFMA, f)
    return count + pack(target.family, Format.MFMA, f, out + count)


cdef uint32_t encode(const Target* target, const Inst* inst, uint32_t* out) noexcept nogil:
    if inst.form >= Form.DUAL_X:
        return encode_pair(target, inst, out) if inst.form == Form.DUAL_X else 0
    cdef const OpInfo* info = op_info(inst.op)
    encoding = encoding_of(target, inst.op)
    cdef uint32_t format = encoding.format, layout = format, count, extension = 0, use
    cdef bint is_extended = False
    cdef Fields f
    memset(&f, 0, sizeof(f))
    f.op, f.mods = encoding.code, inst.mods
    if is_salu(format):
        fill_operands(target, inst, info, &f)
        fill_scalar(target, inst, info, format, &f)
    elif is_valu(format):
        if unlikely(format == Format.MFMA and info.traits & Trait.SCALES):
            return encode_scaled_product(target, inst, info, &f, out)
        fill_operands(target, inst, info, &f)
        if format >= Format.VOP3 or inst.form in (Form.LONG, Form.LONG_DPP16, Form.LONG_DPP8):
            layout = fill_long(target, inst, info, format, &f)
        elif unlikely(inst.mods.op_sel):
            if names_half(target, &info.defs[0]) or names_half(target, &info.uses[0]):
                name_halves(inst, info, &f)
        is_extended = inst.form > Form.LONG
        if unlikely(is_extended):
            extension = extension_word(target, inst, format, &f)
    elif format == Format.SMEM:
        fill_scalar_memory(target, inst, info, &f)
        if unlikely(target.family == Family.GFX7 and <uint32_t>f.mods.imm > 4 * LITERAL):
            return encode_literal_offset(target, &f, out)
    elif format == Format.MIMG:
        return encode_image(target, inst, info, &f, out)
    elif format == Format.EXP:
        for use in range(4):
            f.vgprs |= (optional(inst.src[use]) & 255) << 8 * use
    elif format == Format.LDSDIR:
        f.dst = inst.dst[0]
    else:
        fill_vector_memory(target, inst, info, format, &f)
    count = pack(target.family, layout, &f, out)
    if is_extended or uses_literal(shapes_for(target), inst):
        out[count] = extension if is_extended else inst.literal
        count += 1
    return count
