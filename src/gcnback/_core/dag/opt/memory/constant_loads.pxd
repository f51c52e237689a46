"""Replaces loads from constant tables by what the tables hold."""
from gcnback._core.dag.node cimport Dag

cdef extern int fold_constant_loads(Dag* dag) noexcept nogil
# This leaves a copy to the stack as it is, for constant_copies.pxd.
cdef extern int fold_loads_but_copies(Dag* dag) noexcept nogil
