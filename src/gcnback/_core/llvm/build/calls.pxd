"""Reads calls of functions and of intrinsics."""
from gcnback._core.llvm.build.state cimport Reader, Value

# Begins at `call`, or at the `tail` before it.
cdef extern void read_call(Reader* r, Value* result) noexcept nogil
