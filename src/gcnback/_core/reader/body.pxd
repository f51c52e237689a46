"""Reads the body of a function, and checks its names."""
from gcnback._core.reader.state cimport Function, Reader

cdef int read_body(Reader* r, Function* function) except -1 nogil
