"""Loads, stores and atomics. Every byte that they touch is checked against its region first."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the step is one of them.
cdef int prepare_access(Machine* machine, Step* step) except -1 nogil
