"""Unrolls loops with constant trip counts, and bounds the counters of those that remain."""
from gcnback._core.dag.node cimport Dag

# Unrolls one level of each nest in full. What that makes constant may let another run go on.
cdef extern int unroll_loops(Dag* dag) noexcept nogil
# Bounds the counters, and unrolls by a factor.
cdef extern int unroll_remaining_loops(Dag* dag) noexcept nogil
