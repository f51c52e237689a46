"""The contents of one section of DWARF, as they are written."""
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, strlen

from gcnback._core.code.object.elf cimport R_AMDGPU_ABS32, R_AMDGPU_ABS64, SHT_PROGBITS
from gcnback._core.code.object.object_file cimport (
    Fixup, ObjectFile, ObjectSymbol, Section, add_section, append_bytes, section_symbol,
)
from gcnback._core.support.arena cimport Vec

cdef enum:
    DWARF_VERSION = 5
    ADDRESS_SIZE = 8
    OFFSET_SIZE = 4

cdef enum:
    DW_FORM_ADDR = 0x01, DW_FORM_STRING = 0x08, DW_FORM_DATA1 = 0x0B, DW_FORM_UDATA = 0x0F
    DW_FORM_REF4 = 0x13, DW_FORM_SEC_OFFSET = 0x17

cdef struct Stream:
    ObjectFile* file
    Section* section
    Vec[uint8_t] bytes


cdef inline void open_stream(
    Stream* s, ObjectFile* file, const char* name, uint32_t likely_bytes
) noexcept nogil:
    s.file, s.section = file, add_section(file, name, SHT_PROGBITS, 0, 1)
    s.bytes.reserve(file.arena, likely_bytes)


cdef inline void close_stream(Stream* s) noexcept nogil:
    append_bytes(s.file, s.section, s.bytes.items, s.bytes.size)


cdef inline void put_byte(Stream* s, uint8_t value) noexcept nogil:
    s.bytes.push(s.file.arena, value)


cdef inline void put_bytes(Stream* s, const void* data, uint32_t count) noexcept nogil:
    s.bytes.reserve(s.file.arena, s.bytes.size + count)
    memcpy(s.bytes.end(), data, count)
    s.bytes.size += count


cdef inline void put_fixed(Stream* s, uint64_t value, uint32_t size) noexcept nogil:
    put_bytes(s, &value, size)


cdef inline void put_text(Stream* s, const char* text) noexcept nogil:
    """NULL is the empty string."""
    if text != NULL:
        put_bytes(s, text, strlen(text))
    put_byte(s, 0)


cdef inline void put_uleb(Stream* s, uint64_t value) noexcept nogil:
    while value >= 0x80:
        put_byte(s, value & 0x7F | 0x80)
        value >>= 7
    put_byte(s, value)


cdef inline void put_sleb(Stream* s, int64_t value) noexcept nogil:
    while not -0x40 <= value < 0x40:
        put_byte(s, value & 0x7F | 0x80)
        value >>= 7
    put_byte(s, value & 0x7F)


cdef inline void put_address(Stream* s, const ObjectSymbol* code) noexcept nogil:
    """It is that of this object's code, even if a linker gives the name to another's."""
    start = section_symbol(s.file, code.section)
    s.section.fixups.push(s.file.arena, Fixup(s.bytes.size, R_AMDGPU_ABS64, start, code.offset))
    put_fixed(s, 0, ADDRESS_SIZE)


cdef inline void put_offset(Stream* s, Section* section, uint32_t offset) noexcept nogil:
    start = section_symbol(s.file, section)
    s.section.fixups.push(s.file.arena, Fixup(s.bytes.size, R_AMDGPU_ABS32, start, offset))
    put_fixed(s, 0, OFFSET_SIZE)


cdef inline uint32_t begin_length(Stream* s) noexcept nogil:
    """Leaves room for the length of what follows, up to `end_length`."""
    put_fixed(s, 0, OFFSET_SIZE)
    return s.bytes.size


cdef inline void end_length(Stream* s, uint32_t start) noexcept nogil:
    cdef uint32_t length = s.bytes.size - start
    memcpy(s.bytes.items + start - OFFSET_SIZE, &length, OFFSET_SIZE)
