"""Finds the loads that the scalar cache, which sees no store, can serve."""
from gcnback._core.dag.node cimport Dag

cdef int mark_invariant_loads(Dag* dag) except -1 nogil
