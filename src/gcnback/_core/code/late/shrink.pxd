"""Picks the shortest encoding of each instruction."""
from gcnback._core.code.function cimport Routine

# Required: before gfx10 only a short encoding has room for a literal.
cdef extern int shrink(Routine* routine) noexcept nogil
