"""Simplifies a value of which only some bits are read."""
from libc.stdint cimport uint64_t

from gcnback._core.dag.node cimport Dag, Node

# A node that agrees with `n`, of at most 64 bits, in the bits of `mask`: `n` or a simpler one.
cdef extern Node* demanded(Dag* dag, Node* n, uint64_t mask) noexcept nogil
# `n` with that operand simplified, or NULL if there is nothing to gain.
cdef extern Node* with_demanded(Dag* dag, Node* n, int index, uint64_t mask) noexcept nogil
