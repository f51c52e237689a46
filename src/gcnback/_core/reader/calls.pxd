"""Reads calls of functions and of intrinsics."""
from gcnback._core.reader.state cimport Reader, Value

# Begins at `call`, or at the `tail` before it.
cdef int read_call(Reader* r, Value* result) except -1 nogil
