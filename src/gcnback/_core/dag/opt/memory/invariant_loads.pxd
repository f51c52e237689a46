"""Finds the loads that the scalar cache, which sees no store, can serve."""
from gcnback._core.dag.node cimport Dag

cdef extern int mark_invariant_loads(Dag* dag) noexcept nogil
