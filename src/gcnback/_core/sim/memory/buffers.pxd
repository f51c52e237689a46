"""Buffer resources: the fields of their four dwords, and which addresses they make and allow."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.support.bits cimport ones
from gcnback._core.target.processor cimport Feature, Target, has

# What a resource checks. RDNA names it in OOB_SELECT, in this order.
cdef enum Bounds:
    INDEX_AND_OFFSET, INDEX_ONLY, ANY_RECORD, OFFSET_ONLY

cdef enum:
    IDENTITY_SELECTS = 0xFAC  # x, y, z and w
    ADDS_LANE = 1 << 23

cdef struct Buffer:
    uint64_t base
    uint32_t stride
    uint32_t records
    uint32_t selects  # three bits for each channel: 0, 1, or from 4 a channel of the texel
    uint32_t format
    bint adds_lane  # to the index
    Bounds bounds
    uint32_t element_bytes  # 0 unless it is swizzled: then so many records take turns,
    uint32_t interleaved  # with an element each


cdef inline Buffer read_buffer(
    const Target* target, const uint32_t* words, bint has_index
) noexcept nogil:
    cdef Buffer buffer
    buffer.base = (words[0] | <uint64_t>words[1] << 32) & ones(48)
    buffer.stride, buffer.records = words[1] >> 16 & 0x3FFF, words[2]
    buffer.selects, buffer.format = words[3] & 0xFFF, words[3] >> 12 & 127
    buffer.adds_lane = words[3] & ADDS_LANE != 0
    buffer.element_bytes, buffer.interleaved = 4 * (words[1] >> 31), 8 << (words[3] >> 21 & 3)
    if has(target, Feature.COMPACT_BUFFER_DESCRIPTORS):
        buffer.format &= 63
        buffer.element_bytes = 2 << (words[1] >> 30) if words[1] >> 30 else 0
    if has(target, Feature.BUFFER_BOUNDS_MODES):
        buffer.bounds = <Bounds>(words[3] >> 28 & 3)
        if buffer.bounds == Bounds.OFFSET_ONLY and buffer.element_bytes and buffer.stride:
            buffer.bounds = Bounds.INDEX_AND_OFFSET
        return buffer
    buffer.format = buffer.format >> 3 | (buffer.format & 7) << 4  # as an instruction has it
    buffer.bounds = Bounds.INDEX_ONLY if has_index and buffer.stride else Bounds.OFFSET_ONLY
    if buffer.adds_lane and buffer.element_bytes and not has_index:
        buffer.bounds = Bounds.ANY_RECORD
    return buffer


cdef inline void write_buffer(
    const Target* target, uint64_t base, uint32_t stride, uint32_t records, uint32_t format,
    uint32_t* words
) noexcept nogil:
    cdef uint32_t bounds = Bounds.INDEX_ONLY if stride else Bounds.OFFSET_ONLY
    words[0], words[1], words[2] = <uint32_t>base, base >> 32 | stride << 16, records
    if not has(target, Feature.UNIFIED_BUFFER_FORMATS):
        words[3] = IDENTITY_SELECTS | format >> 4 << 12 | (format & 15) << 15
    else:
        words[3] = IDENTITY_SELECTS | format << 12 | bounds << 28
        words[3] |= <uint32_t>has(target, Feature.BUFFER_RESOURCE_LEVEL) << 24


cdef inline bint is_in_bounds(
    const Buffer* buffer, uint32_t index, uint32_t offset, uint32_t count
) noexcept nogil:
    cdef uint64_t end = <uint64_t>offset + count
    if buffer.bounds == Bounds.OFFSET_ONLY:
        return end <= buffer.records
    if buffer.bounds == Bounds.ANY_RECORD:
        return buffer.records != 0
    return index < buffer.records and (buffer.bounds == Bounds.INDEX_ONLY or end <= buffer.stride)


cdef inline uint64_t buffer_offset(
    const Buffer* buffer, uint64_t index, uint64_t offset
) noexcept nogil:
    cdef uint64_t turn, within
    if buffer.element_bytes == 0:
        return index * buffer.stride + offset
    turn, within = index % buffer.interleaved, offset % buffer.element_bytes
    return (
        (index - turn) * buffer.stride + (offset - within) * buffer.interleaved
        + turn * buffer.element_bytes + within
    )
