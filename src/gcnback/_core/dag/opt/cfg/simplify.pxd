"""Removes branches and blocks, keeping the lanes that meet at each convergent node."""
from gcnback._core.dag.node cimport Dag

cdef extern int simplify_cfg(Dag* dag) noexcept nogil
