"""Replaces loads from constant tables by what the tables hold."""
from gcnback._core.dag.node cimport Dag

cdef extern int fold_constant_loads(Dag* dag) noexcept nogil
