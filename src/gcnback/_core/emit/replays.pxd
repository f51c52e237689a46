"""Keeps runs of memory instructions safe to replay after a page fault (XNACK)."""
from gcnback._core.emit.program cimport Routine

# Part of cure_hazards. Returns how many runs it broke.
cdef int break_replay_runs(Routine* routine) except -1 nogil
