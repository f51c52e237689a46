"""The MODE register, which says how a wave computes with floats."""
from libc.stdint cimport uint32_t

# The values of a rounding field.
cdef enum Rounding:
    TO_NEAREST, UPWARD, DOWNWARD, TOWARD_ZERO

# s_getreg and s_setreg name a field as: the register | its first bit << 6 | its width - 1 << 11.
cdef enum:
    MODE = 1
    BOTH_ROUNDINGS = MODE | 3 << 11  # The low two bits are for f32.
    WIDE_ROUNDING = MODE | 2 << 6 | 1 << 11  # These two bits are for f64, and for f16 too.


cdef inline uint32_t mode_bits_in(uint32_t field) noexcept nogil:
    """The bits of MODE that a field covers. One of another register covers none."""
    cdef uint32_t first = field >> 6 & 31, width = (field >> 11 & 31) + 1
    return ((1ULL << width) - 1) << first if field & 63 == MODE else 0
