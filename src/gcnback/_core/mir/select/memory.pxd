"""Selects loads, stores and atomics, with their addressing modes."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_access(Selector* s, Node* n) noexcept nogil
