"""Which nodes instruction selection takes: a matter of operation, width, divergence and processor.

A legal value lives in whole registers. One that is narrower is their low bits, and the rest are
undefined. legality.table has the rows.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Node

cdef enum:
    WIDEST_VECTOR_ACCESS = 16  # These two are in bytes.
    WIDEST_SCALAR_LOAD = 64
    LEAST_INLINE_INTEGER = -16  # An operand between these two needs no literal.
    LARGEST_INLINE_INTEGER = 64

cdef extern bint is_legal(const Dag* dag, const Node* n) noexcept nogil
# Whether a rule may replace `n` by `better`, for which it made dag.nodes[first_new:]. After
# legalization those must all be legal, so that no rule can undo the legalizer; if not, they are
# erased.
cdef extern bint accept(Dag* dag, Node* n, Node* better, uint32_t first_new) noexcept nogil
# The most bytes of an access that one instruction can move, from its start.
cdef extern uint32_t widest_piece(const Dag* dag, const Node* n) noexcept nogil
cdef extern bint is_scalar_load(const Node* n) noexcept nogil
# Whether it cannot be a signalling NaN.
cdef extern bint is_quiet(const Node* n) noexcept nogil
