"""The functions that semantics.table calls: what one lane computes, where that takes some lines."""
from libc.math cimport copysign
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.support.bits cimport as_f32, as_f64, f64_bits, ones, signed_value

# Integers
cdef extern uint64_t differences(
    uint64_t a, uint64_t b, uint32_t bits, bint skips_zeros
) noexcept nogil
cdef extern uint64_t sliding_differences(
    uint64_t bytes, uint64_t reference, uint64_t sums, bint skips_zeros
) noexcept nogil
cdef extern uint64_t byte_averages(uint64_t a, uint64_t b, uint64_t round_up) noexcept nogil
cdef extern uint64_t pick_bytes(uint64_t source, uint64_t selectors) noexcept nogil
cdef extern uint64_t whole_quads(uint64_t mask) noexcept nogil
cdef extern uint64_t quad_mask(uint64_t mask) noexcept nogil
cdef extern uint64_t reversed_bits(uint64_t x) noexcept nogil
cdef extern uint64_t doubled_bits(uint64_t x) noexcept nogil
cdef extern int64_t lowest_one(uint64_t x) noexcept nogil  # -1 if there is none
cdef extern int64_t highest_one(uint64_t x, uint32_t bits) noexcept nogil  # counted from the top
# `signs` has a bit for each of the two vectors that is signed.
cdef extern int64_t dot(uint64_t a, uint64_t b, uint32_t bits, uint32_t signs) noexcept nogil
cdef extern uint64_t truth_table(uint32_t table, uint64_t a, uint64_t b, uint64_t c) noexcept nogil

# Floats
cdef extern uint32_t float_class(uint64_t pattern, uint32_t bits) noexcept nogil
cdef extern double smaller(double a, double b, bint is_ieee) noexcept nogil
cdef extern double larger(double a, double b, bint is_ieee) noexcept nogil
cdef extern double minimum(double a, double b) noexcept nogil  # a NaN wins
cdef extern double maximum(double a, double b) noexcept nogil
cdef extern double median(double a, double b, double c, bint is_ieee) noexcept nogil
cdef extern double nearest_even(double x) noexcept nogil
cdef extern double fraction(double x, uint32_t bits) noexcept nogil
cdef extern double mantissa(double x) noexcept nogil
cdef extern int exponent(double x) noexcept nogil
cdef extern double flushed_half(double x) noexcept nogil
cdef extern double flushed_single(double x) noexcept nogil
cdef extern double mixed_mad(double a, double b, double c) noexcept nogil
cdef extern double coarse(double x) noexcept nogil
cdef extern double finite_part(double x, uint32_t bits) noexcept nogil
cdef extern double sine_of_turns(double x) noexcept nogil
cdef extern double cosine_of_turns(double x) noexcept nogil
cdef extern double two_over_pi_segment(double x, uint32_t segment) noexcept nogil
cdef extern double half_dot(uint64_t a, uint64_t b, double c) noexcept nogil
cdef extern uint32_t half_sum(uint64_t a, uint64_t b) noexcept nogil
cdef extern uint32_t bfloat_sum(uint64_t a, uint64_t b) noexcept nogil
cdef extern uint32_t bfloat_bits(double x) noexcept nogil
cdef extern double bfloat_dot(uint64_t a, uint64_t b, double c) noexcept nogil

# Floats of 8 bits, with `low` bits of fraction: OCP's kinds, or those without -0 and infinities
cdef extern double byte_float_value(uint64_t pattern, uint32_t low, bint is_ocp) noexcept nogil
cdef extern uint64_t byte_float_pair(uint64_t patterns, uint32_t low, bint is_ocp) noexcept nogil
cdef extern uint32_t byte_float_bits(
    double x, uint32_t low, bint is_ocp, bint saturates
) noexcept nogil
cdef extern uint32_t dithered_bits(
    double x, uint32_t noise, uint32_t low, bint is_ocp, bint saturates
) noexcept nogil
cdef extern double byte_float_dot(
    uint64_t a, uint64_t b, uint32_t a_low, uint32_t b_low
) noexcept nogil

# Exact division
cdef extern double prescaled(double x, double den, double num, uint32_t bits) noexcept nogil
cdef extern bint needs_rescale(double den, double num, uint32_t bits) noexcept nogil
cdef extern double rescaled_fma(
    double a, double b, double c, bint rescales, uint32_t bits
) noexcept nogil
cdef extern double fixed_quotient(
    double quotient, double den, double num, uint32_t bits
) noexcept nogil

# Cube maps
cdef extern int cube_face(double x, double y, double z) noexcept nogil
cdef extern double cube_s(double x, double y, double z) noexcept nogil
cdef extern double cube_t(double x, double y, double z) noexcept nogil
cdef extern double cube_major(double x, double y, double z) noexcept nogil

# Conversions that saturate, and make zero of a NaN
cdef extern int64_t to_signed(double x, uint32_t bits) noexcept nogil
cdef extern int64_t to_unsigned(double x, uint32_t bits) noexcept nogil
cdef extern int64_t snorm16(double x) noexcept nogil
cdef extern int64_t unorm16(double x) noexcept nogil


cdef inline uint64_t pair(uint64_t low, uint64_t high) noexcept nogil:
    return low & 0xFFFF | (high & 0xFFFF) << 16


cdef inline uint64_t with_byte(uint64_t word, uint32_t index, uint64_t byte) noexcept nogil:
    return word & ~(255ULL << 8 * index) | byte << 8 * index


cdef inline uint64_t saturated_bytes(int64_t low, int64_t high) noexcept nogil:
    return min(max(low, 0), 255) | min(max(high, 0), 255) << 8


cdef inline uint64_t signed_bytes(int64_t low, int64_t high) noexcept nogil:
    return saturated_bytes(low + 128, high + 128) ^ 0x8080


cdef inline uint32_t next_seed(uint32_t seed) noexcept nogil:
    """A step of the linear feedback shift register behind stochastic rounding."""
    return seed << 1 ^ (0xC5 if seed >> 31 else 0)


cdef inline uint32_t picked_byte(uint32_t op_sel) noexcept nogil:
    """The first bit of op_sel picks the half, and the second the byte in it."""
    return 2 * (op_sel & 1) + (op_sel >> 1 & 1)


cdef inline double bfloat_value(uint64_t pattern) noexcept nogil:
    return as_f32(<uint32_t>pattern << 16)


cdef inline int64_t signed_field(int64_t x, uint32_t bits) noexcept nogil:
    return signed_value(x, min(bits, 64U)) if bits else 0


cdef inline double narrow_fma(double a, double b, double c) noexcept nogil:
    """A double that rounds to f32 or f16 as the exact a * b + c does."""
    cdef double product = a * b  # exact
    cdef double total = product + c
    if f64_bits(total) & ones(28):
        return total
    # It may have been rounded onto a tie of the narrow type: step off it, to the side it came from.
    cdef double part = total - product
    cdef double error = (product - (total - part)) + (c - part)
    if not (error < 0 or error > 0):
        return total
    return as_f64(f64_bits(total) + (1 if copysign(error, total) == error else -1))
