"""Copies into a function all that it calls, unless they are noinline or recursive."""
from gcnback._core.dag.node cimport Dag

cdef int inline_calls(Dag* dag) except -1 nogil
