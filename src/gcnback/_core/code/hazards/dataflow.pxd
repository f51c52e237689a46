"""Separates instructions that the hardware does not interlock."""
from gcnback._core.code.function cimport Routine

# Only the passes that add hints may change the code afterwards.
cdef extern int cure_hazards(Routine* routine) noexcept nogil
