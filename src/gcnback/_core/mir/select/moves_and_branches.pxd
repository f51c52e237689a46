"""Selects the nodes that move bits or end blocks."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_extract(Selector* s, Node* n) noexcept nogil
cdef extern void select_tuple(Selector* s, Node* n) noexcept nogil
cdef extern void select_copy(Selector* s, Node* n) noexcept nogil
cdef extern void select_aperture(Selector* s, Node* n) noexcept nogil
cdef extern void select_branch(Selector* s, Node* n) noexcept nogil
cdef extern void select_jump(Selector* s, Node* n) noexcept nogil
cdef extern void select_end(Selector* s, Node* n) noexcept nogil
cdef extern void select_trap(Selector* s, Node* n) noexcept nogil
cdef extern void select_indexed_move(Selector* s, Node* n) noexcept nogil
