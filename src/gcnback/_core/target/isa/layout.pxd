"""What the encoder and the decoder share: an instruction as the raw fields of layouts.table."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.inst cimport INLINE_ZERO, M0, NO_REG, NULL_REG, TTMP0, Modifiers
from gcnback._core.target.isa.opcode cimport IMAGE_SAMPLER, Format, OpInfo, Opcode, Slot, Trait
from gcnback._core.target.processor cimport Family, Feature, Target, has

# A layout is a Format or one of these.
cdef enum:
    VOP3_CARRY = 32
    VOPD_X, VOPD_Y, VSAMPLE, MFMA_SCALES
    DPP16_WORD, LONG_DPP16_WORD, DPP8_WORD, SDWA_WORD, SDWA_COMPARE_WORD

# First sources that announce another word.
cdef enum:
    DPP8_MARKER = 233  # one more to fetch from inactive lanes
    SDWA_MARKER = 249
    DPP16_MARKER = 250

cdef struct Fields:
    uint32_t op
    uint32_t dst
    uint32_t carry
    uint32_t src0
    uint32_t src1
    uint32_t src2
    uint32_t has_register  # an optional one is there
    uint32_t has_immediate
    uint32_t scalars  # SDWA: a bit for each source that is no VGPR
    uint32_t in_agprs
    uint32_t agpr_factors  # MFMA: a bit each for A and B
    uint32_t vgprs  # four, a byte each
    uint32_t address_words
    Modifiers mods


cdef inline uint32_t renumbered(const Target* target, uint32_t operand) noexcept nogil:
    """Translates an operand code to or from the hardware's: gfx11 exchanged m0 and null."""
    if target.family >= Family.GFX11 and (operand == M0 or operand == NULL_REG):
        return operand ^ 1
    return operand


cdef inline uint32_t no_scalar_base(const Target* target) noexcept nogil:
    return renumbered(target, NULL_REG) if target.family >= Family.GFX10_1 else 0x7F


cdef inline uint32_t long_opcode_base(const Target* target, uint32_t format) noexcept nogil:
    """Where a short format's opcodes start among VOP3's."""
    if format == Format.VOP1:
        return 0x140 if Family.GFX8 <= target.family < Family.GFX10_1 else 0x180
    return 0x100 if format == Format.VOP2 else 0


cdef inline bint is_short_lane_access(const Target* target, uint32_t op) noexcept nogil:
    """It has the operands of a VOP3, in the words of a VOP2."""
    return target.family < Family.GFX8 and op in (Opcode.V_READLANE_B32, Opcode.V_WRITELANE_B32)


cdef inline uint32_t scalar_offset_unit(const Target* target) noexcept nogil:
    """The bytes that the constant offset of a scalar load counts, as it is encoded and written."""
    return 4 if target.family < Family.GFX8 else 1


cdef inline uint32_t first_ttmp(const Target* target) noexcept nogil:
    """Before gfx9, the addresses of the trap handler and of its memory come first."""
    return TTMP0 + (4 if target.family < Family.GFX9 else 0)


cdef inline bint is_tied(const OpInfo* info, uint32_t use) noexcept nogil:
    return info.traits & Trait.TIED and use + 1 == info.use_count


cdef inline bint repeats_result(const OpInfo* info, uint32_t use) noexcept nogil:
    """Whether the encoding leaves a use unsaid because it is tied. A matrix's C is always said."""
    return is_tied(info, use) and not (info.traits & Trait.MATRIX and use == 2)


cdef inline bint has_field(const OpInfo* info, uint32_t use) noexcept nogil:
    return not (info.uses[use].fixed or repeats_result(info, use))


cdef inline bint is_atomic(const OpInfo* info) noexcept nogil:
    cdef uint32_t both = Trait.READS_MEMORY | Trait.WRITES_MEMORY
    return info.traits & (both | Trait.LOADS_TO_LDS) == both


cdef inline bint spells_m0(const OpInfo* info, uint32_t format) noexcept nogil:
    """Whether a scalar instruction has a field for its source, though only m0 can stand there."""
    return format == Format.SOP1 and info.uses[0].fixed == M0


cdef inline bint is_prefetch(const OpInfo* info, uint32_t format) noexcept nogil:
    """Its field for a result holds a constant to add to the length, which is `channels` here."""
    return format == Format.SMEM and info.use_count and not info.def_count


cdef inline bint has_truth_table(uint32_t op) noexcept nogil:
    return op == Opcode.V_BITOP3_B32 or op == Opcode.V_BITOP3_B16


cdef inline uint32_t scalar_offset(const Target* target, uint32_t operand) noexcept nogil:
    """How a buffer instruction states its scalar offset, which may be left out."""
    if operand != NO_REG and operand != INLINE_ZERO:
        return operand
    return NULL_REG if has(target, Feature.REGISTER_SOFFSET) else INLINE_ZERO


cdef inline uint32_t image_layout(const Target* target, uint32_t op, uint32_t parts) noexcept nogil:
    if target.family >= Family.GFX12 and (parts & IMAGE_SAMPLER or op == Opcode.IMAGE_MSAA_LOAD):
        return VSAMPLE
    return Format.MIMG


cdef inline bint has_carry(const OpInfo* info) noexcept nogil:
    return info.def_count == 2 and info.defs[1].bits == 0


cdef inline bint is_mixed_precision(const OpInfo* info) noexcept nogil:
    """Of a VOP3P row: whether op_sel_hi picks each source's precision, as in v_fma_mix."""
    return info.uses[0].is_float and not info.uses[0].is_packed


cdef inline bint names_half(const Target* target, const Slot* slot) noexcept nogil:
    """Whether a VGPR here is written v0.l or v0.h, which is its bit 7 in a short encoding."""
    return slot.bits == 16 and has(target, Feature.TRUE16_ENCODING)


cdef inline bint writes_only_exec(const Target* target, const OpInfo* info) noexcept nogil:
    """Of a VALU row: whether it is a v_cmpx with no other result."""
    return info.traits & Trait.WRITES_EXEC and target.family >= Family.GFX10_1
