"""Unrolls loops with constant trip counts, and bounds the counters of those that remain."""
from gcnback._core.dag.node cimport Dag

cdef extern int unroll_loops(Dag* dag) noexcept nogil
