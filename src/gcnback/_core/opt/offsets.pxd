"""Gathers the constants in each address into one offset, so that neighbours share their base."""
from gcnback._core.dag.node cimport Dag

cdef int separate_offsets(Dag* dag) except -1 nogil
