"""Expands nodes until all are legal; combine/legality.pyx says which are."""
from gcnback._core.dag.node cimport Dag

cdef int legalize(Dag* dag) except -1 nogil
# The combiner, for a DAG that must stay legal.
cdef int combine_legal(Dag* dag) except -1 nogil
