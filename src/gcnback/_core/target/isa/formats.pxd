"""The MFMAs whose modifiers state the formats of their factors: see tables/scaled.table."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.opcode cimport OpInfo, Opcode, Trait, op_info

# The values of cbsz and blgp
cdef enum FactorFormat:
    FACTOR_FP8, FACTOR_BF8, FACTOR_FP6, FACTOR_BF6, FACTOR_FP4

cdef enum:
    FACTOR_WIDTHS = 3  # 8, 6 and 4 bits
    SCALED_CODE = 0x100  # in Encoding.code
    APPLIES_SCALES = 1  # abid, as it is encoded after the prefix
    SCALE_A = 2  # among the uses; that of B follows


cdef inline bint is_scaled_product(const OpInfo* info) noexcept nogil:
    return info.traits & Trait.SCALES and info.traits & Trait.MATRIX


cdef inline uint32_t width_rank(uint32_t operand_bits) noexcept nogil:
    """A lane holds 32 elements, so 8, 6 and 4 bits have the ranks 0, 1 and 2."""
    return (256 - operand_bits) // 64


cdef inline uint32_t with_formats(uint32_t op, uint32_t a, uint32_t b) noexcept nogil:
    """The row of the same instruction whose factors have the sizes of these formats."""
    if max(a, b) > FACTOR_FP4:
        return Opcode.NO_OPCODE
    info = op_info(op)
    first = op - FACTOR_WIDTHS * width_rank(info.uses[0].bits) - width_rank(info.uses[1].bits)
    return first + FACTOR_WIDTHS * (a // 2) + b // 2


cdef inline uint32_t without_scales(uint32_t op) noexcept nogil:
    cdef uint32_t scaled = Opcode.V_MFMA_SCALE_F32_16X16X128_F8F6F4_W88
    return op - scaled + Opcode.V_MFMA_F32_16X16X128_F8F6F4_W88
