"""Selects a node as nodes.table, integers.rules and floats.rules say."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

cdef int select_node(Selector* s, Node* n) except -1 nogil
cdef bint has_scalar_rule(const Selector* s, const Node* n) noexcept nogil
