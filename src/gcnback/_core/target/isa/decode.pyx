"""Unpacks machine words, and gathers their fields into the operands of a table row."""
from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from gcnback._core.support.bits cimport signed_value
from gcnback._core.target.isa.encode cimport MAX_DWORDS
from gcnback._core.target.isa.formats cimport APPLIES_SCALES, SCALED_CODE, SCALE_A, with_formats
from gcnback._core.target.isa.inst cimport (
    ADDR64, AGPR0, COMPRESSED, EXEC, EXITING_WAVE, GLC, HIGH_RESULT, INLINE_ZERO, INVERSE_TWO_PI,
    LITERAL, LWE, NO_REG, NULL_REG, SCC, SHARED_BASE, TFE, VCC, VGPR0, Form, is_inline_constant,
    is_vgpr,
)
from gcnback._core.target.isa.layout cimport (
    DPP16_MARKER, DPP16_WORD, DPP8_MARKER, DPP8_WORD, LONG_DPP16_WORD, MFMA_SCALES,
    SDWA_COMPARE_WORD, SDWA_MARKER, SDWA_WORD, VOP3_CARRY, VOPD_X, VOPD_Y, VSAMPLE, Fields,
    has_carry, has_field, has_truth_table, image_layout, is_atomic, is_prefetch,
    is_short_lane_access, long_opcode_base, names_half, no_scalar_base, renumbered, repeats_result,
    scalar_offset_unit, writes_only_exec,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_SAMPLER, IN_AGPR, IN_CONSTANT, IN_SGPR, IN_VGPR, Format, OpInfo, Opcode, Slot, Trait,
    encoding_of, find_opcode, format_of, is_buffer, is_salu, is_valu, op_info,
)
from gcnback._core.target.isa.operands cimport (
    address_use, def_dwords, image_address_dwords, most_address_operands, use_count, use_dwords,
    use_slot,
)
from gcnback._core.target.processor cimport Family, Feature, has

include "unpack.pxi"


cdef void begin(Inst* inst, uint32_t op, uint32_t form) noexcept nogil:
    memset(inst, 0, sizeof(Inst))
    inst.op, inst.form = op, form
    inst.dst[0] = inst.dst[1] = inst.src[0] = inst.src[1] = inst.src[2] = inst.src[3] = NO_REG


cdef uint32_t find_long_opcode(const Target* target, uint32_t code) noexcept nogil:
    cdef uint32_t op = find_opcode(target, Format.VOP3, code), format, base
    for format in range(Format.VOP1, Format.VOP3):
        base = long_opcode_base(target, format)
        if op == Opcode.NO_OPCODE and code >= base:
            op = find_opcode(target, <Format>format, code - base)
            if op_info(op).traits & Trait.SHORT_ONLY:
                op = Opcode.NO_OPCODE
    return op


cdef uint32_t match_layout(
    const Target* target, uint32_t layout, const uint32_t* words, Fields* f, Inst* inst
) noexcept nogil:
    """Finds the opcode and fills the fields. Returns the layout's length, or 0."""
    cdef uint32_t format = <uint32_t>Format.MIMG if layout == VSAMPLE else layout, op, length
    memset(f, 0, sizeof(Fields))
    length = unpack(target.family, layout, words, f)
    if length == 0:
        return 0
    if format == Format.VOP3:
        op = find_long_opcode(target, f.op)
    else:
        op = find_opcode(target, <Format>format, f.op)
    if format == Format.VOP2 and op == Opcode.NO_OPCODE:
        op = find_opcode(target, Format.VOP3, f.op + long_opcode_base(target, format))
        if not is_short_lane_access(target, op):
            return 0
        format = Format.VOP3
    elif is_short_lane_access(target, op):
        return 0
    if op_info(op).traits & Trait.STATES_FORMATS:
        op = with_formats(op, f.mods.cbsz, f.mods.blgp)
    if op == Opcode.NO_OPCODE or (
        format == Format.MIMG and image_layout(target, op, op_info(op).image) != layout
    ):
        return 0
    begin(inst, op, Form.NATIVE if format == <uint32_t>format_of(target, op) else Form.LONG)
    if layout == Format.VOP3 and has_carry(op_info(op)):
        memset(f, 0, sizeof(Fields))
        unpack(target.family, VOP3_CARRY, words, f)
    return length


cdef uint32_t take_half(
    const Target* target, Inst* inst, const Slot* slot, uint32_t operand, uint32_t bit
) noexcept nogil:
    if names_half(target, slot) and is_vgpr(operand) and operand & 128:
        inst.mods.op_sel |= bit
        return operand - 128
    return operand


cdef void read_alu(const Target* target, const Fields* f, bint is_short, Inst* inst) noexcept nogil:
    cdef const OpInfo* info = op_info(inst.op)
    cdef const Slot* slot
    cdef uint32_t fields[4]
    cdef uint32_t taken = 0, operand, i
    fields[0], fields[1], fields[2], fields[3] = f.src0, f.src1, f.src2, 0
    inst.mods = f.mods
    for i in range(info.def_count):
        slot = &info.defs[i]
        if slot.fixed or (slot.bits == 0 and is_short):
            operand = slot.fixed if slot.fixed else <uint32_t>VCC
        elif slot.places == IN_SGPR:
            operand = renumbered(target, f.carry if i else f.dst)
        elif i:
            operand = f.src0  # v_swap
        else:
            operand = f.dst + <uint32_t>(AGPR0 if slot.places == IN_AGPR else VGPR0)
        if is_short:
            operand = take_half(target, inst, slot, operand, 1 if i else <uint32_t>HIGH_RESULT)
        inst.dst[i] = operand
    for i in range(info.use_count):
        slot = &info.uses[i]
        if repeats_result(info, i):
            operand = inst.dst[0]
            if slot.bits == 16 and inst.mods.op_sel & HIGH_RESULT:
                inst.mods.op_sel |= 1 << i
        elif slot.fixed or (slot.bits == 0 and is_short):
            operand = slot.fixed if slot.fixed else <uint32_t>VCC
        else:
            operand = renumbered(target, fields[taken])
            taken += 1
            if slot.places == IN_AGPR and is_vgpr(operand):
                operand += AGPR0 - VGPR0
            elif is_short:
                operand = take_half(target, inst, slot, operand, 1 << i)
        inst.src[i] = operand


cdef void read_scalar(const Target* target, uint32_t format, Fields* f, Inst* inst) noexcept nogil:
    cdef const OpInfo* info = op_info(inst.op)
    if format == Format.SOPK:
        f.src0 = f.dst
    elif format == Format.SOP1 and info.use_count == 0:
        f.mods.imm = f.src0
    elif format == Format.SOPC and info.use_count == 1:
        f.mods.imm = f.src1
    read_alu(target, f, False, inst)


cdef bint read_extension(
    const Target* target, uint32_t layout, uint32_t word, Fields* f, Inst* inst
) noexcept nogil:
    """Unpacks the DPP or SDWA word that the first source announces."""
    cdef bint is_long = layout >= Format.VOP3
    cdef uint32_t marker = f.src0, word_layout
    if marker == DPP16_MARKER:
        inst.form = Form.LONG_DPP16 if is_long else Form.DPP16
        word_layout = LONG_DPP16_WORD if is_long else DPP16_WORD
    elif marker == SDWA_MARKER:
        inst.form = Form.SDWA
        word_layout = SDWA_COMPARE_WORD if layout == Format.VOPC else SDWA_WORD
    else:
        inst.form = Form.LONG_DPP8 if is_long else Form.DPP8
        word_layout = DPP8_WORD
        f.mods.fetch_inactive = marker - DPP8_MARKER
    if is_long and (marker == SDWA_MARKER or not has(target, Feature.LONG_DPP_FORMS)):
        return False
    if not unpack(target.family, word_layout, &word, f):
        return False
    if not f.scalars & 1:
        f.src0 += VGPR0
    if f.scalars & 2:
        f.src1 &= 255
    return True


cdef inline bint is_marker(uint32_t source) noexcept nogil:
    return source in (DPP8_MARKER, DPP8_MARKER + 1, SDWA_MARKER, DPP16_MARKER)


cdef inline void move_to_agprs(uint16_t* operand, bint moves) noexcept nogil:
    if moves and is_vgpr(operand[0]):
        operand[0] += AGPR0 - VGPR0


cdef void read_vector(const Target* target, uint32_t layout, Fields* f, Inst* inst) noexcept nogil:
    cdef const OpInfo* info = op_info(inst.op)
    read_alu(target, f, layout < Format.VOP3, inst)
    if layout == Format.VOPC and f.has_register:
        inst.dst[0] = f.carry
    if writes_only_exec(target, info):
        inst.dst[0] = EXEC
    inst.mods.op_sel_hi &= (1 << info.use_count) - 1
    if has_truth_table(inst.op):
        inst.mods.imm = f.mods.neg | f.mods.abs << 3 | f.mods.omod << 6
        inst.mods.neg = inst.mods.abs = inst.mods.omod = 0
    elif inst.op == Opcode.V_INTERP_MOV_F32:
        inst.mods.imm |= (f.src0 & 3) << 8
    elif layout == Format.MFMA:
        f.in_agprs |= has(target, Feature.SEPARATE_AGPR_FILE)
        move_to_agprs(&inst.dst[0], f.in_agprs)
        move_to_agprs(&inst.src[0], f.agpr_factors & 1)
        move_to_agprs(&inst.src[1], f.agpr_factors & 2)
        move_to_agprs(&inst.src[info.use_count - 1], f.in_agprs)


cdef void read_scalar_memory(const Target* target, const Fields* f, Inst* inst) noexcept nogil:
    cdef const OpInfo* info = op_info(inst.op)
    inst.mods = f.mods
    inst.mods.imm = signed_value(f.mods.imm, target.scalar_offset_bits)
    if info.def_count:
        inst.dst[0] = renumbered(target, f.dst)
    elif is_prefetch(info, Format.SMEM):
        inst.mods.channels = f.dst
    if info.use_count == 0:
        return
    inst.src[0] = f.src0
    if target.family >= Family.GFX10_1:
        if renumbered(target, f.src1) != NULL_REG:
            inst.src[1] = renumbered(target, f.src1)
    elif f.has_register:
        inst.src[1] = f.src1
    elif not f.has_immediate:
        inst.src[1], inst.mods.imm = f.mods.imm // scalar_offset_unit(target) & 127, 0


cdef inline bint has_literal_offset(const Target* target, const Fields* f) noexcept nogil:
    return target.family == Family.GFX7 and not f.has_immediate and f.mods.imm == 4 * LITERAL


cdef void read_vector_memory(
    const Target* target, uint32_t format, const Fields* f, Inst* inst
) noexcept nogil:
    cdef const OpInfo* info = op_info(inst.op)
    cdef uint32_t bank = AGPR0 if f.in_agprs else VGPR0, use
    cdef uint32_t operands[4]
    cdef bint has_address = f.has_register
    inst.mods = f.mods
    operands[0], operands[1] = VGPR0 + f.src0, bank + f.src1
    operands[2], operands[3] = bank + f.src2, bank + f.dst
    if is_buffer(format):
        operands[1], operands[2] = f.src1, renumbered(target, f.src2)
        if not f.mods.addressing:
            operands[0] = NO_REG
    elif format != Format.DS:
        operands[1] = f.src1
        if format == Format.FLAT_MEMORY or f.src1 == no_scalar_base(target):
            operands[1] = NO_REG
        if format == Format.SCRATCH_MEMORY:
            if not has(target, Feature.SCRATCH_TWO_ADDRESSES):
                has_address = operands[1] == NO_REG
                operands[1] = NO_REG if f.src1 == 0x7F else operands[1]
            operands[0] = operands[0] if has_address else <uint32_t>NO_REG
        inst.mods.imm = signed_value(f.mods.imm, target.global_offset_bits)
    for use in range(info.use_count):
        inst.src[use] = operands[use] if has_field(info, use) else bank + f.dst
        if info.uses[use].fixed:
            inst.src[use] = info.uses[use].fixed
    if info.def_count and (format == Format.DS or not is_atomic(info) or f.mods.cache & GLC):
        inst.dst[0] = bank + f.dst


cdef bint read_image(
    const Target* target, const Fields* f, const uint32_t* address_words, Inst* inst
) noexcept nogil:
    cdef const OpInfo* info = op_info(inst.op)
    cdef uint32_t data = (AGPR0 if f.in_agprs else VGPR0) + f.dst, operands = 1, index, vgpr
    inst.mods = f.mods
    inst.mods.address_dwords = image_address_dwords(target, info, &f.mods)
    if f.address_words or target.family >= Family.GFX12:
        operands = most_address_operands(target, info, &inst.mods)
        if not has(target, Feature.PARTIAL_NSA):
            operands = inst.mods.address_dwords
    inst.mods.extra_addresses = operands - 1
    if target.family < Family.GFX12 and (operands + 2) // 4 != f.address_words:
        return False
    for index in range(operands):
        if target.family >= Family.GFX12:
            vgpr = f.vgprs >> 8 * index if index < 4 else f.src0
        else:
            vgpr = address_words[(index - 1) // 4] >> (index - 1) % 4 * 8 if index else f.src0
        inst.src[address_use(index)] = VGPR0 + (vgpr & 255)
    inst.src[1] = f.src1
    if info.image & IMAGE_SAMPLER:
        inst.src[2] = f.src2
    if info.traits & Trait.WRITES_MEMORY or f.mods.flags & (TFE | LWE):
        inst.src[3] = data
    if info.def_count and (not is_atomic(info) or f.mods.cache & GLC):
        inst.dst[0] = data
    return True


cdef void read_export(const Fields* f, Inst* inst) noexcept nogil:
    cdef uint32_t channels = f.mods.channels, use
    inst.mods = f.mods
    if f.mods.flags & COMPRESSED:
        channels = (channels & 3 != 0) | (channels & 12 != 0) << 1
    for use in range(4):
        if channels >> use & 1:
            inst.src[use] = VGPR0 + (f.vgprs >> 8 * use & 255)


cdef bint read_half(
    const Target* target, const uint32_t* words, uint32_t half, Inst* pair
) noexcept nogil:
    cdef Fields f
    cdef uint32_t op
    memset(&f, 0, sizeof(f))
    if not unpack(target.family, VOPD_Y if half else VOPD_X, words, &f):
        return False
    f.src1 += VGPR0
    if half:
        f.dst |= ~pair[0].dst[0] & 1
    encodings = encoding_of(target, Opcode.NO_OPCODE)
    for op in range(Opcode.OPCODE_COUNT):
        if encodings[op].dual == f.op + 1:
            begin(&pair[half], op, Form.DUAL_Y if half else Form.DUAL_X)
            read_alu(target, &f, True, &pair[half])
            return True
    return False


cdef bint fits(
    const Target* target, uint32_t operand, uint32_t dwords, const Slot* slot
) noexcept nogil:
    """Whether an operand exists, is of a kind that its slot takes, and stays inside its file."""
    if operand == NO_REG or operand == slot.fixed:
        return True
    if operand >= VGPR0:
        return slot.places & (IN_VGPR | IN_AGPR) and (operand & 255) + dwords <= 256
    if operand < INLINE_ZERO:
        return slot.places & IN_SGPR and (operand + dwords <= INLINE_ZERO or operand == NULL_REG)
    if not slot.places & IN_CONSTANT:
        return False
    if operand == INVERSE_TWO_PI:
        return has(target, Feature.INLINE_INVERSE_TWO_PI)
    if SHARED_BASE <= operand <= EXITING_WAVE:
        return has(target, Feature.APERTURE_REGISTERS)
    return is_inline_constant(operand) or operand in (LITERAL, SCC)


cdef uint32_t finish(
    const Target* target, const uint32_t* words, uint32_t used, uint32_t available, Inst* inst
) noexcept nogil:
    """Checks the operands and takes the literal. Returns the whole length, or 0."""
    cdef const OpInfo* info = op_info(inst.op)
    cdef uint32_t format = format_of(target, inst.op), length = used, i
    if inst.mods.addressing > ADDR64:
        return 0
    for i in range(info.def_count):
        if not fits(target, inst.dst[i], def_dwords(target, inst, info, format, i), &info.defs[i]):
            return 0
    for i in range(use_count(inst, info)):
        dwords = use_dwords(target, inst, info, format, i)
        if not fits(target, inst.src[i], dwords, use_slot(info, i)):
            return 0
        if inst.src[i] == LITERAL:
            if used >= available or Form.LONG < inst.form < Form.DUAL_X or format > Format.VOP3P:
                return 0
            inst.literal, length = words[used], used + 1
    return length if length <= available else 0


cdef uint32_t decode_pair(
    const Target* target, const uint32_t* words, uint32_t available, Inst* out
) noexcept nogil:
    if not (read_half(target, words, 0, out) and read_half(target, words, 1, out)):
        return 0
    cdef uint32_t first = finish(target, words, 2, available, &out[0])
    cdef uint32_t second = finish(target, words, 2, available, &out[1])
    return max(first, second) if first and second else 0


cdef uint32_t decode_scaled_product(
    const Target* target, const uint32_t* words, uint32_t available, Inst* out
) noexcept nogil:
    """The words after the prefix are those of the product without scales."""
    cdef Fields scales, f
    memset(&scales, 0, sizeof(scales))
    cdef uint32_t prefix = unpack(target.family, MFMA_SCALES, words, &scales), used = 0
    if prefix:
        used = match_layout(target, Format.MFMA, words + prefix, &f, out)
    if not (used and op_info(out.op).traits & Trait.STATES_FORMATS):
        return 0
    if f.mods.abid != APPLIES_SCALES:
        return 0
    read_vector(target, Format.MFMA, &f, out)
    op = find_opcode(target, Format.MFMA, f.op | SCALED_CODE)
    out.op = with_formats(op, f.mods.cbsz, f.mods.blgp)
    out.src[op_info(op).use_count - 1] = out.src[SCALE_A]
    out.src[SCALE_A], out.src[SCALE_A + 1] = scales.src0, scales.src1
    out.mods.op_sel, out.mods.op_sel_hi = scales.mods.op_sel, scales.mods.op_sel_hi
    out.mods.abid = 0
    return finish(target, words, prefix + used, available, out)


cdef uint32_t decode(
    const Target* target, const uint32_t* code, uint32_t available, Inst* out
) noexcept nogil:
    cdef uint32_t words[MAX_DWORDS]
    cdef uint32_t layout = Format.PSEUDO, used = 0
    cdef Fields f
    cdef Inst product
    memset(words, 0, sizeof(words))
    memcpy(words, code, 4 * min(available, <uint32_t>MAX_DWORDS))
    while not used and layout != VSAMPLE:
        layout = <uint32_t>VSAMPLE if layout == Format.MIMG else layout + 1
        used = match_layout(target, layout, words, &f, out)
    if not used:
        return decode_pair(target, words, available, out)
    if out.op == Opcode.V_MFMA_LD_SCALE_B32:
        if (whole := decode_scaled_product(target, words, available, &product)):
            out[0] = product
            return whole
    if is_salu(layout):
        read_scalar(target, layout, &f, out)
    elif is_valu(layout):
        if layout < Format.VOP3 and not is_short_lane_access(target, out.op):
            f.src1 += VGPR0
        elif layout == Format.VINTRP:
            f.src0 += VGPR0
        if layout <= Format.VOP3P and is_marker(f.src0):
            if not read_extension(target, layout, words[used], &f, out):
                return 0
            used += 1
        read_vector(target, layout, &f, out)
    elif layout == Format.SMEM:
        if has_literal_offset(target, &f):
            f.has_immediate, f.mods.imm = True, 4 * words[used]
            used += 1
        read_scalar_memory(target, &f, out)
    elif layout == Format.LDSDIR:
        read_alu(target, &f, False, out)
    elif layout == Format.EXP:
        read_export(&f, out)
    elif layout >= Format.MIMG:
        if not read_image(target, &f, &words[used], out):
            return 0
        used += f.address_words
    else:
        read_vector_memory(target, layout, &f, out)
    return finish(target, words, used, available, out)
