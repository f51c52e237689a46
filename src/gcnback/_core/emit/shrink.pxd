"""Picks the shortest encoding of each instruction."""
from gcnback._core.emit.program cimport Routine

# The first of the late passes: shrink, pair_dual_issue, insert_waits, cure_hazards, insert_hints.
cdef int shrink(Routine* routine) except -1 nogil
