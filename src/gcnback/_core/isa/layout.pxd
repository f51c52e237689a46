"""What the encoder and the decoder share: an instruction as the raw fields of layouts.table."""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport M0, NULL_REG, Modifiers
from gcnback._core.isa.opcode cimport Format, OpInfo, Slot, Trait
from gcnback._core.isa.target cimport Family, Feature, Target, has

# A layout is a Format or one of these.
cdef enum:
    VOP3_CARRY = 32
    VOPD_X, VOPD_Y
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
        return 0x180 if target.family >= Family.GFX10_1 else 0x140
    return 0x100 if format == Format.VOP2 else 0


cdef inline bint is_tied(const OpInfo* info, uint32_t use) noexcept nogil:
    return info.traits & Trait.TIED and use + 1 == info.use_count


cdef inline bint has_field(const OpInfo* info, uint32_t use) noexcept nogil:
    return not (info.uses[use].fixed or is_tied(info, use))


cdef inline bint is_atomic(const OpInfo* info) noexcept nogil:
    return info.traits & Trait.READS_MEMORY and info.traits & Trait.WRITES_MEMORY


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
