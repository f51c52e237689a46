"""Replaces each int_to_ptr by its operand."""
from gcnback._core.dag.node cimport Dag

cdef extern int lower_int_to_ptr(Dag* dag) noexcept nogil
