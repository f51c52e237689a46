"""The characters of UTF-8 text from `start` up to `end`. A malformed sequence counts as one."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Arena, Text

cdef extern uint32_t count_characters(const char* start, const char* end) noexcept nogil
cdef extern const char* skip_characters(
    const char* start, const char* end, uint32_t count
) noexcept nogil
# Each takes one column: a blank of any kind becomes a space, and what could command a terminal or
# reorder its line becomes U+FFFD.
cdef extern void put_printable(
    Arena* arena, Text* out, const char* start, const char* end
) noexcept nogil
