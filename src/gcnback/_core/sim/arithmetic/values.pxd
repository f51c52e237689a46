"""Floats of each width as doubles and back. Narrowing follows the host's rounding mode.

These share no code with the compiler's constant folder, so that each can catch the other's faults.
"""
from libc.math cimport copysign, fabs
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.sim.arithmetic.semantics cimport Kind
from gcnback._core.support.bits cimport as_f32, as_f64, f32_bits, f64_bits, ones, signed_value


cdef inline double power_of_two(int exponent) noexcept nogil:
    return as_f64(<uint64_t>(1023 + exponent) << 52)


cdef inline uint32_t fraction_bits(uint32_t bits) noexcept nogil:
    return 10 if bits == 16 else 23 if bits == 32 else 52


cdef inline int exponent_bias(uint32_t bits) noexcept nogil:
    return 15 if bits == 16 else 127 if bits == 32 else 1023


cdef inline double smallest_normal(uint32_t bits) noexcept nogil:
    return power_of_two(1 - exponent_bias(bits))


cdef inline double flushed(double value, uint32_t bits) noexcept nogil:
    return copysign(0.0, value) if fabs(value) < smallest_normal(bits) else value


cdef inline double half_value(uint64_t pattern) noexcept nogil:
    cdef uint64_t sign = (pattern & 0x8000) << 48, magnitude = pattern & 0x7FFF
    if magnitude < 0x400:
        return as_f64(sign | f64_bits(<int>magnitude * power_of_two(-24)))
    if magnitude >= 0x7C00:
        return as_f64(sign | 0x7FFULL << 52 | magnitude << 42)
    return as_f64(sign | (magnitude << 42) + (<uint64_t>(1023 - 15) << 52))


cdef inline double float_value(uint64_t pattern, uint32_t bits) noexcept nogil:
    """Unlike a cast, it leaves a signalling NaN signalling."""
    if bits == 16:
        return half_value(pattern)
    if bits == 64:
        return as_f64(pattern)
    if pattern & 0x7FFFFFFF > 0x7F800000:
        return as_f64(pattern >> 31 << 63 | 0x7FFULL << 52 | (pattern & 0x7FFFFF) << 29)
    return as_f32(pattern)


cdef inline uint64_t widened(uint64_t pattern, Kind kind, uint32_t bits) noexcept nogil:
    if kind == Kind.UNSIGNED:
        return pattern
    if kind == Kind.SIGNED:
        return signed_value(pattern, bits)
    return f64_bits(float_value(pattern, bits))


cdef inline uint32_t narrow_to_half(double value, bint truncates) noexcept nogil:
    cdef uint64_t pattern = f64_bits(value)
    cdef uint32_t sign = pattern >> 48 & 0x8000
    cdef int exponent = max(<int>(pattern >> 52 & 0x7FF) - 1023, -14)
    if exponent == 1024:
        return sign | 0x7C00 | (0x200 | pattern >> 42 & 0x1FF if pattern & ones(52) else 0)
    if exponent > 15:  # this rounds to infinity or to the largest half, as the mode has it
        value, exponent = copysign(65535.0, value), 15
    cdef double units = value * power_of_two(10 - exponent)
    # This sum rounds to a whole number. An inlined rint would do that to the magnitude alone.
    cdef uint32_t whole = f64_bits(units + copysign(power_of_two(52), units)) & 0xFFF
    # The implicit one, and a fraction that rounds up to two, both carry into the exponent field.
    return sign | ((exponent + 14) << 10) + (<uint32_t>fabs(units) if truncates else whole)


cdef inline uint32_t half_bits(double value) noexcept nogil:
    return narrow_to_half(value, False)


cdef inline uint32_t truncated_half(double value) noexcept nogil:
    return narrow_to_half(value, True)


cdef inline uint64_t float_bits(double value, uint32_t bits) noexcept nogil:
    if bits == 16:
        return half_bits(value)
    return <uint64_t>f32_bits(<float>value) if bits == 32 else f64_bits(value)


cdef inline uint64_t flushed_bits(uint64_t pattern, uint32_t bits) noexcept nogil:
    cdef uint64_t magnitude = pattern & ones(bits - 1)
    return pattern if magnitude >> fraction_bits(bits) else pattern ^ magnitude
