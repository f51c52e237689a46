"""Inline assembly."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

# Also defines the statement's outputs, whose own nodes need no selecting.
cdef int select_assembly(Selector* s, Node* n) except -1 nogil
