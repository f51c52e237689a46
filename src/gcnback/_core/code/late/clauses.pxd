"""Marks runs of memory instructions as clauses."""
from gcnback._core.code.function cimport Routine

# Optional. It does nothing where the target has no s_clause.
cdef extern int form_clauses(Routine* routine) noexcept nogil
