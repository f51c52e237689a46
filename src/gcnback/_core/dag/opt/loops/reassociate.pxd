"""Regroups the sums and products of loops, so that their invariant and uniform terms meet first."""
from gcnback._core.dag.node cimport Dag

# It requires divergence, and keeps it. Returns how many it regrouped.
cdef extern int reassociate(Dag* dag) noexcept nogil
