"""Joins nearby vector instructions into VOPD pairs."""
from gcnback._core.code.function cimport Routine

# Optional. It does nothing where the target has no dual issue.
cdef extern int pair_dual_issue(Routine* routine) noexcept nogil
