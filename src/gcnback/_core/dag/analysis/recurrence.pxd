"""Finds the values of a loop that gain the same amount in each iteration.

It takes a loop with one entry and one latch, in loop-closed form.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.node cimport Dag, Loop, Node
from gcnback._core.support.arena cimport Vec

cdef enum Variance:
    VARIES, INVARIANT_VALUE, AFFINE

# An affine value is computed without wrapping, as a signed number or as an unsigned one.
cdef enum Exactness:
    EXACT_SIGNED = 1
    EXACT_UNSIGNED = 2

cdef struct Evolution:
    uint32_t loop  # The rest holds only if this is one more than the index of the loop in hand.
    uint8_t variance
    uint8_t exactness
    uint8_t depth  # It is so many operations away from a phi.

cdef struct Recurrences:
    Dag* dag
    const Loop* loop
    Vec[Evolution] of  # It is indexed by node id.
    Vec[Node*] affine  # Each comes after its affine operands, but for the phis, which come first.
    Vec[Node*] stack
    int fuel

# In iteration k, a value is start + k * step. Both are invariant.
cdef struct Recurrence:
    Node* start
    Node* step

cdef extern Recurrences* new_recurrences(Dag* dag) noexcept nogil
cdef extern void find_recurrences(Recurrences* found, const Loop* loop) noexcept nogil
# It makes nodes, so it is only for the affine values that are to be replaced.
cdef extern Recurrence recurrence_of(Recurrences* found, Node* n) noexcept nogil


cdef inline bint is_affine(Recurrences* found, const Node* n) noexcept nogil:
    if n.id >= found.of.size or found.of[n.id].loop != found.loop.index + 1:
        return False
    return found.of[n.id].variance == AFFINE
