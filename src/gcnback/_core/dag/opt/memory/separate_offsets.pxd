"""Gathers the constants in each address into one offset, so that neighbours share their base."""
from gcnback._core.dag.node cimport Dag

cdef extern int separate_offsets(Dag* dag) noexcept nogil
