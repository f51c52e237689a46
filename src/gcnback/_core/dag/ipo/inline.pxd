"""Copies into a function all that it calls, but not noinline, recursive or stack-growing ones."""
from gcnback._core.dag.node cimport Dag

cdef extern int inline_calls(Dag* dag) noexcept nogil
