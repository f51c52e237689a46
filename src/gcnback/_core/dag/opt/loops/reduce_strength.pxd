"""Replaces what a loop multiplies anew in each iteration by a value that it adds to."""
from gcnback._core.dag.node cimport Dag

# It requires divergence, and keeps it. Returns how many phis it made.
cdef extern int reduce_strength(Dag* dag) noexcept nogil
