"""The formats of buffers and textures: a texel's bytes as four dwords, and back."""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.target.processor cimport Target

cdef enum Number:
    UNORM, SNORM, USCALED, SSCALED, UINT, SINT, NO_NUMBER, REAL

# As gfx9 numbers them. A layout of 0 is no format.
cdef struct TexelFormat:
    uint32_t layout
    uint32_t number

# The seven bits that a buffer resource or instruction has for a format, and the reverse: 0 if the
# processor lacks it.
cdef extern TexelFormat buffer_format(const Target* target, uint32_t code) noexcept nogil
cdef extern uint32_t buffer_format_code(const Target* target, TexelFormat format) noexcept nogil
# 0 for what is no format.
cdef extern uint32_t texel_bytes(TexelFormat format) noexcept nogil
# Channels that the format lacks are 0, 0, 0 and 1. A NULL texel is all zeros.
cdef extern void unpack_texel(
    TexelFormat format, const uint8_t* texel, uint32_t* out
) noexcept nogil
# Writes the first `count` channels.
cdef extern void pack_texel(
    TexelFormat format, const uint32_t* values, uint32_t count, uint8_t* texel
) noexcept nogil
# A channel as the d16 instructions give and take it.
cdef extern uint32_t to_d16(TexelFormat format, uint32_t value) noexcept nogil
cdef extern uint32_t from_d16(TexelFormat format, uint32_t value) noexcept nogil


cdef inline bint is_integer(TexelFormat format) noexcept nogil:
    return format.number == Number.UINT or format.number == Number.SINT


cdef inline uint32_t one_of(TexelFormat format) noexcept nogil:
    return 1 if is_integer(format) else 0x3F800000
