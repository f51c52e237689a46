"""Cuts a load or store into accesses of whole registers that single instructions can make."""
from gcnback._core.dag.node cimport Dag, Node

cdef int expand_access(Dag* dag, Node* n) except -1 nogil
