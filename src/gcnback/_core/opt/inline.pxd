"""Copies every function that a kernel calls, directly or not, into it."""
from gcnback._core.dag.node cimport Dag

cdef int inline_calls(Dag* dag) except -1 nogil
