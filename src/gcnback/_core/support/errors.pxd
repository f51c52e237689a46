"""How the core refuses its input, and reports its own faults."""
from libc.stdint cimport uint32_t

# A position is one more than a byte offset into the source text.
cdef enum:
    NOWHERE = 0

cdef int invalid(uint32_t position, const char* message) except -1 nogil
cdef int unsupported(uint32_t position, const char* message) except -1 nogil
# The compiler's own fault. Unlike `assert`, it stays on under `python -O`.
cdef int broken(const char* message) except -1 nogil


cdef inline int ensure(bint holds, const char* message) except -1 nogil:
    return 0 if holds else broken(message)
