"""Shapes 64-bit addresses for the hardware: a uniform base, a 32-bit lane offset, an immediate."""
from gcnback._core.dag.node cimport Dag

cdef extern int split_addresses(Dag* dag) noexcept nogil
