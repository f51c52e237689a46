"""Replaces a loop's phi by the constant that it starts as, if no iteration changes it."""
from gcnback._core.dag.node cimport Dag

# Returns how many it replaced.
cdef extern int fold_steady_phis(Dag* dag) noexcept nogil
