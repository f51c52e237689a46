"""Tells the hardware about clauses and ALU dependencies."""
from gcnback._core.emit.program cimport Routine

# Optional. It does nothing where the target has no such hints.
cdef int insert_hints(Routine* routine) except -1 nogil
