"""Finds the trees of shifts, masks and ORs that only move whole bytes, as one `perm` can."""
from gcnback._core.dag.node cimport Dag, Node

# For an `or` or a `perm` of 32 bits: a `perm` that does its operands' work too, or NULL.
cdef extern Node* gathered(Dag* dag, Node* n) noexcept nogil
