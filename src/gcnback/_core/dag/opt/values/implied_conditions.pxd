"""Decides the comparisons, selects and branches whose outcome follows from an earlier branch."""
from gcnback._core.dag.node cimport Dag

# Returns how many it decided. A decided branch is left on a constant.
cdef extern int decide_conditions(Dag* dag) noexcept nogil
