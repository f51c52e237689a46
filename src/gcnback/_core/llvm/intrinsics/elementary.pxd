"""The elementary functions that the DAG lacks, made of those that it has.

They take and give floats of 32 bits.
"""
from gcnback._core.dag.node cimport Dag, Node

cdef extern Node* power_of_ten(Dag* dag, Node* x) noexcept nogil
cdef extern Node* common_logarithm(Dag* dag, Node* x) noexcept nogil
# The error grows with the size of y * log2(x), as it does in LLVM's expansion.
cdef extern Node* power(Dag* dag, Node* x, Node* y) noexcept nogil
cdef extern Node* integer_power(Dag* dag, Node* x, Node* n) noexcept nogil
# These take a float of any width.
cdef extern Node* constant_power(Dag* dag, Node* x, int n, int flags) noexcept nogil
cdef extern Node* fractional_part(Dag* dag, Node* x) noexcept nogil
cdef extern Node* clamped_to_finite(Dag* dag, Node* x) noexcept nogil
