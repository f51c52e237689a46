"""How the core refuses its input. Its own faults are failed assertions."""
from libc.stdint cimport uint32_t

# A position is one more than a byte offset into the source text.
cdef enum:
    NOWHERE = 0

cdef int invalid(uint32_t position, const char* message) except -1 nogil
cdef int unsupported(uint32_t position, const char* message) except -1 nogil
