"""Selects the nodes that move bits or end blocks."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

cdef void select_extract(Selector* s, Node* n) noexcept nogil
cdef void select_tuple(Selector* s, Node* n) noexcept nogil
cdef void select_copy(Selector* s, Node* n) noexcept nogil
cdef int select_aperture(Selector* s, Node* n) except -1 nogil
cdef void select_branch(Selector* s, Node* n) noexcept nogil
cdef void select_jump(Selector* s, Node* n) noexcept nogil
cdef void select_end(Selector* s, Node* n) noexcept nogil
cdef void select_trap(Selector* s, Node* n) noexcept nogil
