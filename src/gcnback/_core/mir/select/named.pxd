"""Selects the nodes that name their own instruction."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_named(Selector* s, Node* n) noexcept nogil
# This is for a node that has the fields of dag/modifiers.pxd.
cdef extern void select_with_modifiers(Selector* s, Node* n) noexcept nogil
cdef extern void select_transposing_load(Selector* s, Node* n) noexcept nogil
cdef extern void select_half_interpolation(Selector* s, Node* n) noexcept nogil
cdef extern void select_schedule_hint(Selector* s, Node* n) noexcept nogil
# The code that needs the missing instruction was not dead after all, so this fails the compile.
cdef extern void select_lacking(Selector* s, Node* n) noexcept nogil
cdef extern void select_stack_traversal(Selector* s, Node* n) noexcept nogil
