"""Gives the stack objects and the LDS variables that are still in use their addresses."""
from gcnback._core.dag.node cimport Dag

cdef int lay_out_memory(Dag* dag) except -1 nogil
