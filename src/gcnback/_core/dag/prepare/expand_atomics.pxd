"""Expands the atomic operations that have no safe instruction."""
from gcnback._core.dag.node cimport Dag, Node

cdef extern int expand_atomics(Dag* dag) noexcept nogil
cdef extern bint has_atomic_instruction(const Dag* dag, const Node* n) noexcept nogil
