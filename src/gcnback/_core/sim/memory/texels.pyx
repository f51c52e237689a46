from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.sim.arithmetic.formulas cimport nearest_even, to_signed, to_unsigned
from gcnback._core.sim.arithmetic.values cimport half_bits, half_value, truncated_half
from gcnback._core.support.bits cimport as_f32, count_ones, f32_bits, ones, signed_value
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    LAYOUT_COUNT = 15
    FIXED_POINT = 0x3F  # sets of Numbers
    EVERY_NUMBER = 0xBF
    WHOLE_DWORDS = 0xB0


cdef inline uint32_t channel_bits(uint32_t layout, uint32_t channel) noexcept nogil:
    cdef const char* widths = (
        b"\0\0\0\0" b"\x08\0\0\0" b"\x10\0\0\0" b"\x08\x08\0\0" b"\x20\0\0\0" b"\x10\x10\0\0"
        b"\x0b\x0b\x0a\0" b"\x0a\x0b\x0b\0" b"\x02\x0a\x0a\x0a" b"\x0a\x0a\x0a\x02"
        b"\x08\x08\x08\x08" b"\x20\x20\0\0" b"\x10\x10\x10\x10" b"\x20\x20\x20\0"
        b"\x20\x20\x20\x20"
    )
    return widths[4 * layout + channel] if layout < LAYOUT_COUNT else 0


cdef uint32_t numbers_of(uint32_t layout, bint is_pruned) noexcept nogil:
    """The Numbers that a layout comes in. gfx11 dropped some."""
    cdef uint32_t first = channel_bits(layout, 0), second = channel_bits(layout, 1)
    if first == 32:
        return WHOLE_DWORDS
    if second == 11:
        return 1 << Number.REAL if is_pruned else <int>EVERY_NUMBER
    if first == 2 and is_pruned:
        return FIXED_POINT & ~(1 << Number.USCALED | 1 << Number.SSCALED)
    return EVERY_NUMBER if first == 16 else <int>FIXED_POINT if first else 0


cdef uint32_t buffer_format_code(const Target* target, TexelFormat format) noexcept nogil:
    """From gfx10 the formats that exist are counted, by layout and then by number."""
    cdef bint is_pruned = has(target, Feature.COMPACT_BUFFER_DESCRIPTORS)
    cdef uint32_t numbers = numbers_of(format.layout, is_pruned), code = 1, layout
    if not numbers >> format.number & 1:
        return 0
    if not has(target, Feature.UNIFIED_BUFFER_FORMATS):
        return format.layout | format.number << 4
    for layout in range(format.layout):
        code += count_ones(numbers_of(layout, is_pruned))
    return code + count_ones(numbers & ones(format.number))


cdef TexelFormat buffer_format(const Target* target, uint32_t code) noexcept nogil:
    cdef uint32_t layout, number
    for layout in range(1, <int>LAYOUT_COUNT):
        for number in range(8):
            if code and buffer_format_code(target, TexelFormat(layout, number)) == code:
                return TexelFormat(layout, number)
    return TexelFormat(0, 0)


cdef uint32_t texel_bytes(TexelFormat format) noexcept nogil:
    cdef uint32_t bits = 0, channel
    if numbers_of(format.layout, False) >> (format.number & 7) & 1:
        for channel in range(4):
            bits += channel_bits(format.layout, channel)
    return bits // 8


cdef uint32_t channel_value(uint32_t number, uint32_t field, uint32_t bits) noexcept nogil:
    cdef int64_t signed_field = signed_value(field, bits)
    if number == Number.UNORM:
        return f32_bits(<float>(field / <double>ones(bits)))
    elif number == Number.SNORM:
        return f32_bits(<float>max(signed_field / <double>ones(bits - 1), -1.0))
    elif number == Number.USCALED:
        return f32_bits(<float>field)
    elif number == Number.SSCALED:
        return f32_bits(<float>signed_field)
    elif number == Number.SINT:
        return <uint32_t>signed_field
    elif number == Number.REAL and bits < 32:  # those below 16 bits are halves without a sign
        return f32_bits(<float>half_value(field if bits == 16 else field << 15 - bits))
    return field


cdef uint32_t channel_field(uint32_t number, uint32_t value, uint32_t bits) noexcept nogil:
    cdef double real = as_f32(value)
    cdef int64_t highest = ones(bits - 1)
    if number == Number.UNORM:
        return to_unsigned(nearest_even(real * ones(bits)), bits)
    elif number == Number.SNORM:
        return max(to_signed(nearest_even(real * highest), bits), -highest)
    elif number == Number.USCALED:
        return to_unsigned(real, bits)
    elif number == Number.SSCALED:
        return to_signed(real, bits)
    elif number == Number.UINT:
        return to_unsigned(value, bits)
    elif number == Number.SINT:
        return to_signed(<int32_t>value, bits)
    if bits < 16:
        return 0 if real <= 0 else truncated_half(real) >> 15 - bits
    return half_bits(real) if bits == 16 else value


cdef void unpack_texel(TexelFormat format, const uint8_t* texel, uint32_t* out) noexcept nogil:
    cdef uint32_t at = 0, bits, channel
    cdef uint32_t words[4]
    words[:] = [0, 0, 0, 0]
    if texel != NULL:
        memcpy(words, texel, texel_bytes(format))
    for channel in range(4):
        bits = channel_bits(format.layout, channel)
        if bits:
            field = words[at // 32] >> at % 32 & ones(bits)
            out[channel] = channel_value(format.number, field, bits)
        else:
            out[channel] = one_of(format) if channel == 3 else 0
        at += bits


cdef void pack_texel(
    TexelFormat format, const uint32_t* values, uint32_t count, uint8_t* texel
) noexcept nogil:
    cdef uint32_t at = 0, bits, channel
    cdef uint64_t mask, field
    cdef uint32_t words[4]
    if texel == NULL:
        return
    memcpy(words, texel, texel_bytes(format))
    for channel in range(count):
        bits = channel_bits(format.layout, channel)
        if bits:
            mask, field = ones(bits) << at % 32, channel_field(format.number, values[channel], bits)
            words[at // 32] = words[at // 32] & ~mask | field << at % 32 & mask
        at += bits
    memcpy(texel, words, texel_bytes(format))


cdef uint32_t to_d16(TexelFormat format, uint32_t value) noexcept nogil:
    return value & 0xFFFF if is_integer(format) else half_bits(as_f32(value))


cdef uint32_t from_d16(TexelFormat format, uint32_t value) noexcept nogil:
    if format.number == Number.SINT:
        return <uint32_t><int16_t>value
    return value & 0xFFFF if is_integer(format) else f32_bits(<float>half_value(value))
