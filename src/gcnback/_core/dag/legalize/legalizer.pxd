"""Expands nodes until all are legal; dag/legality.pyx says which are."""
from gcnback._core.dag.node cimport Dag

cdef extern int legalize(Dag* dag) noexcept nogil
# The combiner, for a DAG that must stay legal.
cdef extern int combine_legal(Dag* dag) noexcept nogil
