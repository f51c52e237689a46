"""Gives copies of code their places in the `sequence` of a function."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Dag
from gcnback._core.support.arena cimport Vec

# Its provisional numbers, from `first` on, belong in front of the number `anchor`.
cdef struct Splice:
    uint32_t anchor
    uint32_t first
    uint32_t count

cdef struct Sequencer:
    Dag* dag
    Vec[Splice] splices
    uint32_t end  # No number from this one on is in use.

# Returns the first of `count` provisional numbers. The anchor may itself be provisional.
cdef extern uint32_t splice_in(Sequencer* sequencer, uint32_t anchor, uint32_t count) noexcept nogil
# Gives every node and block its final number.
cdef extern void renumber(Sequencer* sequencer) noexcept nogil
