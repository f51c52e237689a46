"""The floats of 6 and 4 bits are those of the OCP Microscaling Formats specification. They have
denormals, and neither infinities nor NaNs.
"""
from libc.math cimport NAN, copysign, fabs, floor, isfinite, ldexp, signbit
from libc.stdint cimport int64_t

from gcnback._core.sim.arithmetic.formulas cimport (
    bfloat_bits, bfloat_value, byte_float_bits, byte_float_value, exponent, nearest_even, to_signed,
)
from gcnback._core.sim.arithmetic.values cimport half_bits, half_value, power_of_two
from gcnback._core.support.bits cimport as_f32, as_f64, f32_bits, f64_bits, sign_bit, signed_value
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    SCALE_BIAS = 127
    SCALE_NAN = 255


cdef inline int precision_of(Element element) noexcept nogil:
    """The bits of fraction in a float of at most 16 bits."""
    if element == Element.F16 or element == Element.BF16:
        return 10 if element == Element.F16 else 7
    return 1 if element == Element.FP4 else 2 if element in (Element.BF8, Element.BF6) else 3


cdef inline int lowest_exponent(Element element) noexcept nogil:
    """That of the smallest normal number."""
    return 2 - (1 << <int>element_bits(element) - precision_of(element) - 2)


cdef inline int exponent_within(Element element, double value) noexcept nogil:
    """A denormal has the exponent of the smallest normal number."""
    return max(exponent(value) - 1, lowest_exponent(element)) if value else lowest_exponent(element)


cdef double tiny_float_value(Element element, uint64_t bits) noexcept nogil:
    cdef uint64_t sign = sign_bit(element_bits(element))
    cdef int low = precision_of(element), field = (bits & ~sign) >> low
    cdef int units = bits & ones(low) | (1 << low if field else 0)
    cdef double value = units * power_of_two(max(field, 1) - 1 + lowest_exponent(element) - low)
    return -value if bits & sign else value


cdef uint64_t tiny_float_bits(Element element, double value) noexcept nogil:
    """What is out of range becomes the largest number of its sign, and so does a NaN."""
    cdef uint64_t sign = sign_bit(element_bits(element)), magnitude = sign - 1
    cdef int low = precision_of(element), scale
    if fabs(value) < tiny_float_value(element, magnitude):
        scale = exponent_within(element, value)
        magnitude = (scale - lowest_exponent(element)) << low
        magnitude += <uint64_t>nearest_even(ldexp(fabs(value), low - scale))
    return sign | magnitude if signbit(value) else magnitude


cdef double dithered(Element element, double value, uint32_t noise) noexcept nogil:
    if not isfinite(value):
        return value
    cdef int unit = exponent_within(element, value) - precision_of(element)
    return copysign(ldexp(floor(ldexp(fabs(value), -unit) + ldexp(noise, -32)), unit), value)


cdef double scale_value(uint32_t field) noexcept nogil:
    return NAN if field == SCALE_NAN else power_of_two(<int>field - SCALE_BIAS)


cdef double element_value(
    const Machine* machine, Element element, uint64_t bits, bint is_signed
) noexcept nogil:
    if element == Element.F16:
        return half_value(bits)
    elif element == Element.BF16:
        return bfloat_value(bits)
    elif element == Element.F32:
        return as_f32(bits)
    elif element == Element.XF32:
        return as_f32(bits & ~ones(13))
    elif element == Element.F64:
        return as_f64(bits)
    elif element == Element.FP8 or element == Element.BF8:
        return byte_float_value(bits, precision_of(element), has(&machine.target, Feature.OCP_FP8))
    elif element in (Element.FP6, Element.BF6, Element.FP4):
        return tiny_float_value(element, bits)
    elif element == Element.I8 or element == Element.I32 or is_signed:
        return <double>signed_value(bits, element_bits(element))
    return <double>bits


cdef uint64_t element_pattern(Element element, double value, bint saturates) noexcept nogil:
    if element == Element.I32:
        return <uint32_t>(to_signed(value, 32) if saturates else <int64_t>value)
    elif element == Element.F16:
        return half_bits(value)
    elif element == Element.BF16:
        return bfloat_bits(value)
    elif element == Element.FP8 or element == Element.BF8:
        return byte_float_bits(value, precision_of(element), True, saturates)
    elif element in (Element.FP6, Element.BF6, Element.FP4):
        return tiny_float_bits(element, value)
    return f64_bits(value) if element == Element.F64 else <uint64_t>f32_bits(<float>value)
