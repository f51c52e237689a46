"""Turns a load through a choice of pointers into a choice of loads."""
from gcnback._core.dag.node cimport Dag

# Returns how many loads it split.
cdef extern int split_chosen_loads(Dag* dag) noexcept nogil
