"""Removes branches and blocks, keeping the lanes that meet at each convergent node."""
from gcnback._core.dag.node cimport Dag

cdef int simplify_cfg(Dag* dag) except -1 nogil
