"""Removes an operation across lanes that its block has just done."""
from gcnback._core.dag.node cimport Dag

# Returns how many it removed.
cdef extern int share_lane_operations(Dag* dag) noexcept nogil
