from gcnback._core.support.arena cimport Arena


cdef class Library:
    cdef bytes data
    cdef readonly object filename
    cdef Arena arena
    cdef const void* listing


# Gives the str or the bytes of a source, and the name of its file or None.
cdef tuple read_source(str what, source)
# Gives them as bytes, or None if they are bitcode.
cdef bytes text_of(contents)
