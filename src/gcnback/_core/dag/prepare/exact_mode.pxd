"""Keeps helper lanes from having effects, by a branch on the live mask around each run of them."""
from gcnback._core.dag.node cimport Dag, Node

# For all nodes before `end`, in an analyzed CFG. Returns the number of branches.
cdef extern int guard_effects(Dag* dag, const Node* end) noexcept nogil
