"""Selects compares, and the instructions that have a condition as their second result."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_compare(Selector* s, Node* n) noexcept nogil
# A sum or difference that has a carry in or out, or that carry; its partner is selected with it.
cdef extern void select_carry(Selector* s, Node* n) noexcept nogil
cdef extern void select_pointer_add(Selector* s, Node* n) noexcept nogil
cdef extern void select_div_scale(Selector* s, Node* n) noexcept nogil
# What else the instruction for this flag computes, if the flag's block has that node; or NULL.
cdef extern Node* sum_of(Selector* s, Node* flag) noexcept nogil
