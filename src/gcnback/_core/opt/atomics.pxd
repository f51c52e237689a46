"""Expands the atomic operations that have no safe instruction."""
from gcnback._core.dag.node cimport Dag

cdef int expand_atomics(Dag* dag) except -1 nogil
