"""Parses calls."""
from gcnback._core.llvm.build.state cimport Value
from gcnback._core.llvm.text.state cimport Parser

# This begins at `call`, or at the `tail` before it.
cdef extern Value read_call(Parser* p) noexcept nogil
