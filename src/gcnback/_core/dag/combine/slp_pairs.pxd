"""Finds values that are computed alike from the two halves of the same pairs."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag, Node
from gcnback._core.support.arena cimport Vec

# Operand i of `high` is highs[i]: the twin of lows[i], or lows[i] itself.
cdef struct Pair:
    Node* low
    Node* high
    Node* lows[3]
    Node* highs[3]

# Those that are f32 additions, multiplications or both, operands first. No value is in two pairs.
# Each member depends on whatever pair its twin does, so joining all of them makes no cycle.
cdef extern Vec[Pair] find_float_pairs(Dag* dag) noexcept nogil
# Of a phi that accumulates from the low half of a pair: the phi that does the same from the high
# half, or NULL.
cdef extern Node* twin_accumulator(Dag* dag, Node* phi) noexcept nogil
