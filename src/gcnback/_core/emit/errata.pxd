"""Faults of single processors that are avoided by rewriting, not by waiting."""
from gcnback._core.emit.program cimport Routine

# The first two touch registers, so they precede the waits. The results are counts of changes.
cdef int move_shift_amounts(Routine* routine) except -1 nogil
cdef void cover_gather_results(Routine* routine) noexcept nogil
cdef int raise_export_priority(Routine* routine) noexcept nogil
