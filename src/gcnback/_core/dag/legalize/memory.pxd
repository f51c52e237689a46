"""Cuts a load or store into accesses of whole registers that single instructions can make."""
from gcnback._core.dag.node cimport Dag, Node

cdef extern void expand_access(Dag* dag, Node* n) noexcept nogil
