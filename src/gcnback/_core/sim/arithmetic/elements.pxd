"""The elements of matrices and of scaled conversions: their widths, and what their bits mean."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.arithmetic.semantics cimport Element
from gcnback._core.sim.state cimport MAX_LANES, Machine, Wave, vgpr
from gcnback._core.support.bits cimport ones

# `is_signed` concerns IU8 and IU4.
cdef extern double element_value(
    const Machine* machine, Element element, uint64_t bits, bint is_signed
) noexcept nogil
# It rounds to nearest. `saturates` concerns I32, FP8 and BF8; the narrower floats always do.
cdef extern uint64_t element_pattern(Element element, double value, bint saturates) noexcept nogil
# Rounds to the precision of a narrow float, away from zero if `noise` / 2^32 of a unit in the last
# place carries.
cdef extern double dithered(Element element, double value, uint32_t noise) noexcept nogil
# A scale is an exponent of 8 bits.
cdef extern double scale_value(uint32_t field) noexcept nogil


cdef inline uint32_t element_bits(Element element) noexcept nogil:
    if element == Element.F64:
        return 64
    elif element in (Element.F32, Element.XF32, Element.I32):
        return 32
    elif element in (Element.F16, Element.BF16):
        return 16
    elif element in (Element.FP6, Element.BF6):
        return 6
    return 4 if element in (Element.IU4, Element.FP4) else 8


cdef inline uint64_t tuple_field(
    const Wave* wave, uint32_t first_vgpr, uint32_t lane, uint32_t at, uint32_t bits
) noexcept nogil:
    """Some bits of a lane's consecutive registers, which may lie in two of them."""
    cdef const uint32_t* low = vgpr(wave, first_vgpr + at // 32) + lane
    cdef uint64_t high = low[MAX_LANES] if at % 32 + bits > 32 else 0
    return (low[0] | high << 32) >> at % 32 & ones(bits)


cdef inline void set_tuple_field(
    Wave* wave, uint32_t first_vgpr, uint32_t lane, uint32_t at, uint32_t bits, uint64_t value
) noexcept nogil:
    cdef uint32_t* low = vgpr(wave, first_vgpr + at // 32) + lane
    cdef uint64_t kept = ~(ones(bits) << at % 32), placed = value << at % 32
    low[0] = low[0] & kept | placed
    if at % 32 + bits > 32:
        low[MAX_LANES] = low[MAX_LANES] & kept >> 32 | placed >> 32
