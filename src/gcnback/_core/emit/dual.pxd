"""Joins nearby vector instructions into VOPD pairs."""
from gcnback._core.emit.program cimport Routine

# Optional. It does nothing where the target has no dual issue.
cdef int pair_dual_issue(Routine* routine) except -1 nogil
