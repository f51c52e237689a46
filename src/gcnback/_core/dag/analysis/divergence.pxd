"""Finds the values and branches on which the lanes of a wave may disagree."""
from gcnback._core.dag.node cimport Dag

# Needs the form that `normalize_cfg` leaves. Returns the number of divergent nodes.
cdef extern int analyze_divergence(Dag* dag) noexcept nogil
# Asserts that the bits which the combiner kept are those that a fresh analysis gives.
cdef extern void verify_divergence(Dag* dag) noexcept nogil
# Undoes the analysis, for a pass that only wanted an early look and will go on changing the CFG.
cdef extern void forget_divergence(Dag* dag) noexcept nogil
