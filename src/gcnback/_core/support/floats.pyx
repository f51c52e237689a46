from libc.math cimport INFINITY, NAN, copysign, fabs, ilogb, isnan, ldexp, nearbyint

from gcnback._core.support.bits cimport as_f32, as_f64, f32_bits, f64_bits


cdef double half_value(uint32_t pattern) noexcept nogil:
    cdef int exponent = pattern >> 10 & 31
    cdef int fraction = pattern & 0x3FF
    cdef double magnitude
    if exponent == 31:
        magnitude = NAN if fraction else INFINITY
    elif exponent == 0:
        magnitude = ldexp(fraction, -24)
    else:
        magnitude = ldexp(fraction | 0x400, exponent - 25)
    return copysign(magnitude, -1.0 if pattern & 0x8000 else 1.0)


cdef uint32_t half_pattern(double value) noexcept nogil:
    cdef uint32_t sign = f64_bits(value) >> 48 & 0x8000
    cdef double magnitude = fabs(value)
    if isnan(value):
        return sign | 0x7E00 | f64_bits(value) >> 42 & 0x1FF
    if magnitude >= 65520.0:
        return sign | 0x7C00
    cdef int exponent = max(ilogb(magnitude), -14)
    # The implicit one, and a fraction that rounds up to two, both carry into the exponent field.
    return sign | ((exponent + 14) << 10) + <uint32_t>nearbyint(ldexp(magnitude, 10 - exponent))


cdef double float_value(uint64_t pattern, uint32_t bits) noexcept nogil:
    if bits == 16:
        return half_value(pattern)
    return <double>as_f32(pattern) if bits == 32 else as_f64(pattern)


cdef uint64_t float_pattern(double value, uint32_t bits) noexcept nogil:
    if bits == 16:
        return half_pattern(value)
    return <uint64_t>f32_bits(<float>value) if bits == 32 else f64_bits(value)
