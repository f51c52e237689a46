"""Selects a node as nodes.table, integers.rules and floats.rules say."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_node(Selector* s, Node* n) noexcept nogil
cdef extern bint has_scalar_rule(const Selector* s, const Node* n) noexcept nogil
