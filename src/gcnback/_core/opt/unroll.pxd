"""Unrolls loops with constant trip counts, and bounds the counters of those that remain."""
from gcnback._core.dag.node cimport Dag

cdef int unroll_loops(Dag* dag) except -1 nogil
