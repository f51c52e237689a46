"""Expands the atomic operations that have no safe instruction."""
from gcnback._core.dag.node cimport Dag

cdef extern int expand_atomics(Dag* dag) noexcept nogil
