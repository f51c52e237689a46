"""Keeps arithmetic on vectors of halves packed, where its operands arrive so.

dag/legalize/halves packs from the results backwards, and so only operations with one user. This
packs from the operands forwards, while the source still says which halves belong together.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Node, Op

# This sets two results, of `op` on two halves of each operand, or else leaves them alone.
cdef extern void compute_pair(
    Dag* dag, Op op, Node** a, Node** b, uint32_t flags, Node** out
) noexcept nogil
