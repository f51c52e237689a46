"""Keeps arithmetic on vectors of halves packed, where its operands arrive so."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Node, Op

# Sets two results, of `op` on two halves of each operand; or leaves them alone.
cdef extern void compute_pair(
    Dag* dag, Op op, Node** a, Node** b, uint32_t flags, Node** out
) noexcept nogil
