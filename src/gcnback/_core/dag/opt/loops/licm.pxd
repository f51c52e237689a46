"""Moves loads that give the same value in every iteration out of innermost loops."""
from gcnback._core.dag.node cimport Dag

cdef extern int hoist_loads(Dag* dag) noexcept nogil
