"""Joins adjacent loads, and adjacent stores, into wider ones."""
from gcnback._core.dag.node cimport Dag

cdef extern int merge_accesses(Dag* dag) noexcept nogil
# Joins only the narrow accesses of stack objects, up to a dword, which SROA can then index.
cdef extern int merge_stack_bytes(Dag* dag) noexcept nogil
