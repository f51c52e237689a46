from gcnback._core.support.arena cimport Arena


cdef class Library:
    cdef bytes data
    cdef readonly object filename
    cdef Arena arena
    cdef const void* listing  # This is NULL for text.
