"""Loads, stores and atomics."""
from gcnback._core.sim.state cimport Machine, Step

# Returns whether the step is one of them.
cdef int prepare_access(Machine* machine, Step* step) except -1 nogil
