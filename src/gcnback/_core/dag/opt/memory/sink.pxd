"""Moves loads into the one side of a branch that uses them."""
from gcnback._core.dag.node cimport Dag

cdef extern int sink_loads(Dag* dag) noexcept nogil
