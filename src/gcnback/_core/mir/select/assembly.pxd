"""Inline assembly."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

# Also defines the statement's outputs, whose own nodes need no selecting.
cdef extern void select_assembly(Selector* s, Node* n) noexcept nogil
