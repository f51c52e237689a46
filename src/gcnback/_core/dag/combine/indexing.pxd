"""Reads and writes of a tuple by index: `index_read` and `index_write`."""
from gcnback._core.dag.node cimport Dag, Node

# Whether the node will become moves whose register number is an operand, and not selects.
cdef extern bint moves_by_index(const Dag* dag, const Node* n) noexcept nogil
# These two give what replaces the node. For the first, its index is a constant.
cdef extern Node* at_constant_index(Dag* dag, Node* n) noexcept nogil
cdef extern Node* expand_indexing(Dag* dag, Node* n) noexcept nogil
