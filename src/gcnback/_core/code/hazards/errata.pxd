"""Faults of single processors that are avoided by rewriting, not by waiting."""
from gcnback._core.code.function cimport Routine

# The first two touch registers, so they precede the waits. The results are counts of changes.
cdef extern int move_shift_amounts(Routine* routine) noexcept nogil
cdef extern void cover_gather_results(Routine* routine) noexcept nogil
cdef extern int raise_export_priority(Routine* routine) noexcept nogil
