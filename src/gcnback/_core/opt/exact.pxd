"""Keeps helper lanes from having effects, by a branch on the live mask around each run of them."""
from libc.stdint cimport uint8_t

from gcnback._core.dag.node cimport Dag, Node

# For all nodes before `end`, in an analyzed CFG. Returns the number of branches.
cdef int guard_effects(Dag* dag, const uint8_t* conduct, const Node* end) except -1 nogil
