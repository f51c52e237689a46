from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport (
    INFINITY, M_PI, NAN, cos, fabs, floor, fma, frexp, isfinite, isinf, isnan, ldexp, nextafter,
    remainder, signbit, sin,
)

from gcnback._core.sim.arithmetic.values cimport (
    exponent_bias, flushed, fraction_bits, half_bits, half_value, power_of_two, smallest_normal,
)
from gcnback._core.support.bits cimport bit_length, f32_bits, trailing_zeros

cdef extern from "two_over_pi.hpp" nogil:
    const uint64_t two_over_pi[]


cdef uint64_t differences(uint64_t a, uint64_t b, uint32_t bits, bint skips_zeros) noexcept nogil:
    cdef uint64_t total = 0, x, y
    for i in range(32 // bits):
        x, y = a >> i * bits & ones(bits), b >> i * bits & ones(bits)
        if y or not skips_zeros:
            total += max(x, y) - min(x, y)
    return total


cdef uint64_t sliding_differences(
    uint64_t bytes, uint64_t reference, uint64_t sums, bint skips_zeros
) noexcept nogil:
    """Each of four 16-bit sums compares the reference with the bytes one further on."""
    cdef uint64_t result = 0, total
    for i in range(4):
        total = differences(bytes >> 8 * i, reference, 8, skips_zeros) + (sums >> 16 * i)
        result |= (total & 0xFFFF) << 16 * i
    return result


cdef uint64_t byte_averages(uint64_t a, uint64_t b, uint64_t round_up) noexcept nogil:
    cdef uint64_t result = 0
    for at in range(0, 32, 8):
        result |= (a >> at & 255) + (b >> at & 255) + (round_up >> at & 1) >> 1 << at
    return result


cdef uint64_t pick_bytes(uint64_t source, uint64_t selectors) noexcept nogil:
    cdef uint64_t result = 0, selector, byte
    for at in range(0, 32, 8):
        selector = selectors >> at & 255
        if selector < 8:
            byte = source >> 8 * selector & 255
        elif selector < 12:  # the sign of a 16-bit field
            byte = 255 * (source >> 16 * (selector - 8) + 15 & 1)
        else:
            byte = 0 if selector == 12 else 255
        result |= byte << at
    return result


cdef uint64_t whole_quads(uint64_t mask) noexcept nogil:
    return ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111111111111111ULL) * 15


cdef uint64_t quad_mask(uint64_t mask) noexcept nogil:
    cdef uint64_t result = 0
    for quad in range(16):
        result |= <uint64_t>(mask >> 4 * quad & 15 != 0) << quad
    return result


cdef uint64_t reversed_bits(uint64_t x) noexcept nogil:
    cdef uint64_t mask = ~0ULL
    cdef uint32_t span = 32
    while span:
        mask ^= mask << span
        x = x >> span & mask | (x & mask) << span
        span >>= 1
    return x


cdef uint64_t doubled_bits(uint64_t x) noexcept nogil:
    cdef uint64_t result = 0
    for bit in range(32):
        result |= (x >> bit & 1) * 3 << 2 * bit
    return result


cdef int64_t lowest_one(uint64_t x) noexcept nogil:
    return <int64_t>trailing_zeros(x) if x else -1


cdef int64_t highest_one(uint64_t x, uint32_t bits) noexcept nogil:
    return <int64_t>(bits - bit_length(x)) if x else -1


cdef inline int64_t element(uint64_t x, uint32_t bits, bint is_signed) noexcept nogil:
    return signed_value(x, bits) if is_signed else <int64_t>(x & ones(bits))


cdef int64_t dot(uint64_t a, uint64_t b, uint32_t bits, uint32_t signs) noexcept nogil:
    cdef int64_t total = 0
    for i in range(32 // bits):
        total += element(a >> i * bits, bits, signs & 1) * element(b >> i * bits, bits, signs & 2)
    return total


cdef uint64_t truth_table(uint32_t table, uint64_t a, uint64_t b, uint64_t c) noexcept nogil:
    cdef uint64_t result = 0
    for row in range(8):
        if table >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


cdef uint32_t float_class(uint64_t pattern, uint32_t bits) noexcept nogil:
    """Signalling NaN, quiet NaN, then from -infinity through the two zeros to +infinity."""
    cdef uint32_t low = fraction_bits(bits)
    cdef uint64_t magnitude = pattern & ones(bits - 1), infinity = ones(bits - 1) >> low << low
    if magnitude > infinity:
        return magnitude >> low - 1 & 1
    cdef uint32_t rank = (magnitude != 0) + (magnitude >> low != 0) + (magnitude == infinity)
    return 5 - rank if pattern >> bits - 1 else 6 + rank


cdef inline double quieted(double nan) noexcept nogil:
    return as_f64(f64_bits(nan) | 1ULL << 51)


cdef inline bint is_signalling(double x) noexcept nogil:
    return isnan(x) and not f64_bits(x) >> 51 & 1


cdef inline double despite_nan(double a, double b, bint is_ieee) noexcept nogil:
    if is_ieee and (is_signalling(a) or is_signalling(b)):
        return quieted(a if is_signalling(a) else b)
    return b if not isnan(b) else quieted(a) if isnan(a) else a


cdef double smaller(double a, double b, bint is_ieee) noexcept nogil:
    if isnan(a) or isnan(b):
        return despite_nan(a, b, is_ieee)
    return a if a < b or a == b and signbit(a) else b


cdef double larger(double a, double b, bint is_ieee) noexcept nogil:
    if isnan(a) or isnan(b):
        return despite_nan(a, b, is_ieee)
    return a if a > b or a == b and signbit(b) else b


cdef double minimum(double a, double b) noexcept nogil:
    return a + b if isnan(a) or isnan(b) else smaller(a, b, False)


cdef double maximum(double a, double b) noexcept nogil:
    return a + b if isnan(a) or isnan(b) else larger(a, b, False)


cdef double median(double a, double b, double c, bint is_ieee) noexcept nogil:
    if isnan(a) or isnan(b) or isnan(c):
        return smaller(smaller(a, b, is_ieee), c, is_ieee)
    return larger(smaller(a, b, False), smaller(larger(a, b, False), c, False), False)


cdef double nearest_even(double x) noexcept nogil:
    """Unlike rint, it ignores the rounding mode."""
    if not fabs(x) < power_of_two(52):
        return x + 0.0
    cdef int64_t whole = <int64_t>fabs(x)
    cdef double rest = fabs(x) - whole
    return copysign(<double>(whole + (rest > 0.5 or rest == 0.5 and whole & 1 == 1)), x)


cdef double fraction(double x, uint32_t bits) noexcept nogil:
    cdef double below_one = 1 - power_of_two(-1 - <int>fraction_bits(bits))
    cdef double rest = x - floor(x)
    return below_one if rest > below_one else rest


cdef double mantissa(double x) noexcept nogil:
    cdef int unused
    return frexp(x, &unused)


cdef int exponent(double x) noexcept nogil:
    cdef int result = 0
    if isfinite(x):
        frexp(x, &result)
    return result


cdef double flushed_half(double x) noexcept nogil:
    return flushed(half_value(half_bits(x)), 16)


cdef double flushed_single(double x) noexcept nogil:
    return flushed(<float>x, 32)


cdef double mixed_mad(double a, double b, double c) noexcept nogil:
    """Unfused, and without f32 denormals."""
    return flushed_single(flushed_single(flushed(a, 32) * flushed(b, 32)) + flushed(c, 32))


cdef double coarse(double x) noexcept nogil:
    """The f64 approximations promise only the precision of an f32, so code must refine them."""
    return as_f64(f64_bits(x) & ~ones(28)) if fabs(x) >= smallest_normal(64) else x


cdef double finite_part(double x, uint32_t bits) noexcept nogil:
    """An infinity becomes the largest number of its sign."""
    cdef double largest = DBL_MAX if bits == 64 else FLT_MAX
    return x if not isinf(x) else largest if x > 0 else -largest


cdef double sine_of_turns(double x) noexcept nogil:
    cdef double turn = remainder(x, 1.0)
    if fabs(turn) > 0.25:
        turn = copysign(0.5, turn) - turn
    return sin(2 * M_PI * turn)


cdef double cosine_of_turns(double x) noexcept nogil:
    cdef double turn = fabs(remainder(x, 1.0))
    return cos(2 * M_PI * turn) if turn < 0.125 else sin(2 * M_PI * (0.25 - turn))


cdef inline int exponent_field(double x, uint32_t bits) noexcept nogil:
    return max(<int>(f64_bits(x) >> 52 & 0x7FF) - 1023 + exponent_bias(bits), 0)


cdef double two_over_pi_segment(double x, uint32_t segment) noexcept nogil:
    """53 bits of 2/pi, after those that only add whole turns to x * 2/pi."""
    cdef int field = exponent_field(x, 64)
    cdef int start = 53 * segment + max(field - 1077, 0)
    cdef uint64_t digits = 0
    for at in range(start, start + 53):
        digits = digits << 1 | (two_over_pi[at // 64] >> 63 - at % 64 & 1 if at < 1201 else 0)
    return ldexp(<double>digits, -53 - start + (128 if field >= 1968 else 0))


cdef double half_dot(uint64_t a, uint64_t b, double c) noexcept nogil:
    return half_value(a) * half_value(b) + half_value(a >> 16) * half_value(b >> 16) + c


cdef uint32_t half_sum(uint64_t a, uint64_t b) noexcept nogil:
    return half_bits(half_value(a) + half_value(b))


cdef uint32_t bfloat_bits(double x) noexcept nogil:
    cdef uint32_t pattern = f32_bits(<float>x)
    return pattern >> 16 if isnan(x) else pattern + 0x7FFF + (pattern >> 16 & 1) >> 16


cdef uint32_t bfloat_sum(uint64_t a, uint64_t b) noexcept nogil:
    return bfloat_bits(bfloat_value(a) + bfloat_value(b))


cdef double bfloat_dot(uint64_t a, uint64_t b, double c) noexcept nogil:
    return bfloat_value(a) * bfloat_value(b) + bfloat_value(a >> 16) * bfloat_value(b >> 16) + c


cdef inline int byte_float_bias(uint32_t low, bint is_ocp) noexcept nogil:
    return (1 << 6 - low) - (1 if is_ocp else 0)


cdef double byte_float_value(uint64_t pattern, uint32_t low, bint is_ocp) noexcept nogil:
    cdef int magnitude = pattern & 127, field = magnitude >> low
    if is_ocp and low == 2:
        return half_value(pattern << 8)
    if magnitude == 127 if is_ocp else pattern & 255 == 128:
        return NAN
    magnitude = magnitude & ones(low) | (1 << low if field else 0)
    cdef double value = ldexp(magnitude, max(field, 1) - byte_float_bias(low, is_ocp) - <int>low)
    return -value if pattern & 128 else value


cdef uint64_t byte_float_pair(uint64_t patterns, uint32_t low, bint is_ocp) noexcept nogil:
    cdef uint64_t high = f32_bits(<float>byte_float_value(patterns >> 8, low, is_ocp))
    return f32_bits(<float>byte_float_value(patterns, low, is_ocp)) | high << 32


cdef uint32_t rounded_byte_float(
    double x, double push, uint32_t low, bint is_ocp, bint saturates
) noexcept nogil:
    """Adds `push` units in the last place and truncates; without one, rounds to nearest."""
    cdef uint32_t sign = 128 if signbit(x) else 0, magnitude = 128
    cdef uint32_t highest = 127 if not is_ocp else 126 if low == 3 else 123
    cdef int lowest = 1 - byte_float_bias(low, is_ocp), scale = max(exponent(x) - 1, lowest)
    cdef double units = ldexp(fabs(x), <int>low - scale)
    if x == 0:
        magnitude = 0
    elif isfinite(x):
        magnitude = (scale - lowest) << low
        magnitude += <uint32_t>(nearest_even(units) if push < 0 else units + push)
    if saturates and isfinite(x):
        magnitude = min(magnitude, highest)
    if magnitude > highest:
        return 128 if not is_ocp else sign | (127 if isnan(x) else highest + 1)
    return sign | magnitude if magnitude or is_ocp else 0


cdef uint32_t byte_float_bits(double x, uint32_t low, bint is_ocp, bint saturates) noexcept nogil:
    return rounded_byte_float(x, -1, low, is_ocp, saturates)


cdef uint32_t dithered_bits(
    double x, uint32_t noise, uint32_t low, bint is_ocp, bint saturates
) noexcept nogil:
    return rounded_byte_float(x, ldexp(noise >> 9 + low, <int>low - 23), low, is_ocp, saturates)


cdef double byte_float_dot(uint64_t a, uint64_t b, uint32_t a_low, uint32_t b_low) noexcept nogil:
    cdef double total = -0.0
    for at in range(0, 32, 8):
        total += byte_float_value(a >> at, a_low, True) * byte_float_value(b >> at, b_low, True)
    return total


# How v_div_scale moves a division's operands so that its Newton steps meet no denormal: for each,
# -1, 0 or 1 times the step below. If they differ, v_div_fmas must scale the quotient back.
cdef struct Scaling:
    int den
    int num


cdef inline int scaling_step(uint32_t bits) noexcept nogil:
    return 64 if bits == 32 else 128


cdef Scaling scaling(double den, double num, uint32_t bits) noexcept nogil:
    cdef double tiny = smallest_normal(bits)
    cdef bint has_tiny_quotient = fabs(num / den) < tiny
    if exponent_field(num, bits) - exponent_field(den, bits) >= (96 if bits == 32 else 768):
        return Scaling(1, 0)
    if fabs(den) < tiny:
        return Scaling(1, 1)
    if fabs(den) > 1 / tiny:
        return Scaling(-1, 0 if has_tiny_quotient else -1)
    if has_tiny_quotient:
        return Scaling(0, 1)
    if exponent_field(num, bits) <= (23 if bits == 32 else 53):
        return Scaling(1, 1)
    return Scaling(0, 0)


cdef double prescaled(double x, double den, double num, uint32_t bits) noexcept nogil:
    if den == 0 or num == 0:
        return NAN
    cdef Scaling steps = scaling(den, num, bits)
    return x * power_of_two(scaling_step(bits) * (steps.den if x == den else steps.num))


cdef bint needs_rescale(double den, double num, uint32_t bits) noexcept nogil:
    cdef Scaling steps = scaling(den, num, bits)
    return den != 0 and num != 0 and steps.den != steps.num


cdef double rescaled_fma(double a, double b, double c, bint rescales, uint32_t bits) noexcept nogil:
    """`c` is nearly the quotient: its size tells which way the operands were scaled."""
    cdef double total = narrow_fma(a, b, c) if bits == 32 else fma(a, b, c)
    if not rescales:
        return total
    cdef double step = power_of_two(scaling_step(bits))
    if fabs(c) >= 1:
        return total * step
    # A denormal f64 must be rounded only once, so step off a tie that the fma has made.
    cdef double error = fma(a, b, c - total)
    if bits == 64 and error != 0 and fabs(total - total / step * step) == power_of_two(128 - 1075):
        total = nextafter(total, copysign(INFINITY, error))
    return total / step


cdef double fixed_quotient(double quotient, double den, double num, uint32_t bits) noexcept nogil:
    if isnan(num) or isnan(den):
        return quieted(num if isnan(num) else den)
    if num == 0 or den == 0 or isinf(num) or isinf(den):
        return num / den
    cdef double sign = copysign(1.0, num) * copysign(1.0, den)
    cdef int lowest = -exponent_bias(bits) - <int>fraction_bits(bits)
    if exponent_field(num, bits) - exponent_field(den, bits) < lowest:
        return sign * 0.0
    return sign * (fabs(quotient) if isfinite(quotient) else <double>INFINITY)


cdef int cube_face(double x, double y, double z) noexcept nogil:
    """Faces come in the order +x, -x, +y, -y, +z, -z."""
    if fabs(z) >= fabs(x) and fabs(z) >= fabs(y):
        return 4 + (z < 0)
    return 2 + (y < 0) if fabs(y) >= fabs(x) else <int>(x < 0)


cdef double cube_s(double x, double y, double z) noexcept nogil:
    cdef int face = cube_face(x, y, z)
    return -z if face == 0 else z if face == 1 else -x if face == 5 else x


cdef double cube_t(double x, double y, double z) noexcept nogil:
    cdef int face = cube_face(x, y, z)
    return z if face == 2 else -z if face == 3 else -y


cdef double cube_major(double x, double y, double z) noexcept nogil:
    cdef int face = cube_face(x, y, z)
    return x if face < 2 else y if face < 4 else z


cdef int64_t to_signed(double x, uint32_t bits) noexcept nogil:
    cdef double limit = power_of_two(bits - 1)
    return 0 if isnan(x) else <int64_t>min(max(x, -limit), limit - 1)


cdef int64_t to_unsigned(double x, uint32_t bits) noexcept nogil:
    return <int64_t>min(x, power_of_two(bits) - 1) if x > 0 else 0


cdef int64_t snorm16(double x) noexcept nogil:
    return max(to_signed(nearest_even(x * 32767), 16), -32767)


cdef int64_t unorm16(double x) noexcept nogil:
    return to_unsigned(nearest_even(x * 65535), 16)
