"""Selects compares, and the instructions that have a condition as their second result."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

cdef void select_compare(Selector* s, Node* n) noexcept nogil
# A sum or difference that has a carry in or out, or that carry; its partner is selected with it.
cdef void select_carry(Selector* s, Node* n) noexcept nogil
cdef void select_pointer_add(Selector* s, Node* n) noexcept nogil
cdef void select_div_scale(Selector* s, Node* n) noexcept nogil
# What else the instruction for this flag computes, if the flag's block has that node; or NULL.
cdef Node* sum_of(Selector* s, Node* flag) noexcept nogil
