"""Gives the stack objects and the LDS variables that are still in use their addresses."""
from gcnback._core.dag.node cimport Dag

cdef extern void lay_out_memory(Dag* dag) noexcept nogil
