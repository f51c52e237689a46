"""Avoids the faults of single processors that call for other code, not for a wait."""
from gcnback._core.code.function cimport Routine

# It touches registers and adds memory operations, so it precedes insert_waits.
cdef extern int avoid_errata(Routine* routine) noexcept nogil
# Part of cure_hazards, since its waits must stay where it puts them.
cdef extern int raise_export_priority(Routine* routine) noexcept nogil
