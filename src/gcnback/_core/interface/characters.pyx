"""The C library's decoders follow the locale, which is the host program's to set."""
from libc.stdint cimport uint8_t

cdef enum:
    MALFORMED = 0  # It is a control character too.


cdef uint32_t take_character(const char** text, const char* end) noexcept nogil:
    cdef uint8_t lead = text[0][0]
    text[0] += 1
    if not 0xC2 <= lead <= 0xF4:
        return lead if lead < 0x80 else <uint8_t>MALFORMED
    cdef uint32_t further = 1 + (lead >= 0xE0) + (lead >= 0xF0), code = lead & (0x3F >> further)
    for _ in range(further):
        if text[0] == end or text[0][0] & 0xC0 != 0x80:
            return MALFORMED
        code = code << 6 | text[0][0] & 0x3F
        text[0] += 1
    cdef bint is_overlong = code >> (5 * further + 1) == 0
    if is_overlong or 0xD800 <= code <= 0xDFFF or code > 0x10FFFF:
        return MALFORMED
    return code


cdef inline bint is_blank(uint32_t code) noexcept nogil:
    """The last three are the next-line character and the separators of lines and paragraphs."""
    return c"\t" <= code <= c"\r" or code in (0x85, 0x2028, 0x2029)


cdef inline bint is_control(uint32_t code) noexcept nogil:
    """After C0 and C1 come the characters without width, and those that set the direction."""
    return (
        code < 0x20 or 0x7F <= code <= 0x9F or code == 0xFEFF or 0x200B <= code <= 0x200F
        or code == 0x61C or 0x202A <= code <= 0x202E or 0x2060 <= code <= 0x206F
    )


cdef uint32_t count_characters(const char* start, const char* end) noexcept nogil:
    cdef uint32_t count = 0
    while start < end:
        take_character(&start, end)
        count += 1
    return count


cdef const char* skip_characters(const char* start, const char* end, uint32_t count) noexcept nogil:
    while count and start < end:
        take_character(&start, end)
        count -= 1
    return start


cdef void put_printable(Arena* arena, Text* out, const char* start, const char* end) noexcept nogil:
    cdef const char* first
    while start < end:
        first = start
        code = take_character(&start, end)
        if is_blank(code):
            out.put(arena, " ")
        elif is_control(code):
            out.put(arena, b"\xEF\xBF\xBD")
        else:
            out.put(arena, first, start - first)
