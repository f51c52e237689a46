"""Selects the operations that look across the lanes of a wave."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

cdef void select_across_lanes(Selector* s, Node* n) noexcept nogil
