"""Exponentials and logarithms of 32-bit floats, made of the hardware's, whose base is 2."""
from gcnback._core.dag.node cimport Dag, Node

cdef extern Node* exponential(Dag* dag, Node* x) noexcept nogil
cdef extern Node* logarithm(Dag* dag, Node* x) noexcept nogil
cdef extern Node* base_10_exponential(Dag* dag, Node* x) noexcept nogil
cdef extern Node* base_10_logarithm(Dag* dag, Node* x) noexcept nogil
