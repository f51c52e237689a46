"""Moves a loop's test from its top to its bottom, so that an iteration takes one branch."""
from gcnback._core.dag.node cimport Dag

cdef int rotate_loops(Dag* dag) except -1 nogil
