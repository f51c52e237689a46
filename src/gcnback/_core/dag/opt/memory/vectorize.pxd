"""Joins adjacent loads, and adjacent stores, into wider ones."""
from gcnback._core.dag.node cimport Dag

cdef extern int merge_accesses(Dag* dag) noexcept nogil
