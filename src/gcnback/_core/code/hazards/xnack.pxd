"""Keeps runs of memory instructions safe to replay after a page fault (XNACK)."""
from gcnback._core.code.function cimport Routine

# Part of cure_hazards. Returns how many runs it broke.
cdef extern int break_replay_runs(Routine* routine) noexcept nogil
