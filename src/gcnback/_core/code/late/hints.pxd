"""Tells the hardware about clauses and ALU dependencies."""
from gcnback._core.code.function cimport Routine

# Optional. It does nothing where the target has no such hints.
cdef extern int insert_hints(Routine* routine) noexcept nogil
