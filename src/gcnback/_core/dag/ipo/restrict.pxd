"""Keeps what a function's `noalias` parameters promise, for when it has been inlined."""
from gcnback._core.dag.node cimport Dag

cdef extern void scope_noalias_parameters(Dag* dag) noexcept nogil
