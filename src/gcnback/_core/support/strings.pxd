"""Strings in an arena."""
from libc.string cimport memcpy, strlen

from gcnback._core.support.arena cimport Arena


cdef inline const char* joined(Arena* arena, const char* first, const char* second) noexcept nogil:
    cdef size_t split = strlen(first), rest = strlen(second)
    cdef char* text = arena.make[char](split + rest + 1)
    memcpy(text, first, split)
    memcpy(text + split, second, rest)
    return text
