"""Finds the loads that the scalar cache, which sees no store, can serve."""
from gcnback._core.dag.node cimport Dag, Node
from gcnback._core.support.arena cimport Vec

cdef extern int mark_invariant_loads(Dag* dag) noexcept nogil
# Lists them, marked or not, and changes nothing.
cdef extern Vec[Node*] find_invariant_loads(Dag* dag) noexcept nogil
