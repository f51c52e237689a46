"""Joins adjacent loads, and adjacent stores, into wider ones."""
from gcnback._core.dag.node cimport Dag

cdef int merge_accesses(Dag* dag) except -1 nogil
