"""Integer division and remainder of 32 and 64 bits, exact for all inputs."""
from gcnback._core.dag.node cimport Dag, Node

cdef extern Node* divide_unsigned(Dag* dag, Node* x, Node* y, bint wants_remainder) noexcept nogil
# `y` is a constant.
cdef extern Node* divide_signed_by_constant(Dag* dag, Node* x, Node* y) noexcept nogil
