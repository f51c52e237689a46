"""Gives the stack objects and the LDS variables that are still in use their addresses."""
from gcnback._core.dag.node cimport Dag

# Returns how many it placed.
cdef extern int lay_out_memory(Dag* dag) noexcept nogil
