"""Moves a loop's test from its top to its bottom, so that an iteration takes one branch."""
from gcnback._core.dag.node cimport Dag

cdef extern int rotate_loops(Dag* dag) noexcept nogil
