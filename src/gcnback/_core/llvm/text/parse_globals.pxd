"""Parses variables, aliases, comdats and the heads of functions."""
from gcnback._core.llvm.text.state cimport Parser

# This reads `@name = ...`.
cdef extern void read_variable(Parser* p) noexcept nogil
# This begins at `define` or `declare`, and steps over the body.
cdef extern void read_function(Parser* p) noexcept nogil
# This reads `$name = comdat any`.
cdef extern void read_comdat(Parser* p) noexcept nogil
