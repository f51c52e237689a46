"""Separates instructions that the hardware does not interlock."""
from gcnback._core.emit.program cimport Routine

# Only insert_hints may change the code afterwards.
cdef int cure_hazards(Routine* routine) except -1 nogil
