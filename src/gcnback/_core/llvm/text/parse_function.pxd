"""Reads the body of a function, and checks its names."""
from gcnback._core.llvm.build.state cimport Function, Reader

cdef extern void read_body(Reader* r, Function* function) noexcept nogil
