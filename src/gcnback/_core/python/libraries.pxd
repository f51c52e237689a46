from gcnback._core.interface.types cimport gcnback_library


cdef class Library:
    cdef gcnback_library* handle
    cdef readonly object filename


# Gives the str or the bytes of a source, and the name of its file or None.
cdef tuple read_source(str what, source)
# Gives them as bytes, or None if they are bitcode.
cdef bytes text_of(contents)
