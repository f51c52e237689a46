"""Reads global variables and their initializers."""
from gcnback._core.llvm.build.state cimport Reader

# `@name = ...`
cdef extern void read_variable(Reader* r) noexcept nogil
# Once the outline is read: finds what aliases and initializers name.
cdef extern void resolve_mentions(Reader* r) noexcept nogil
