"""Drops a move whose destination still holds what the same move put there."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering

# It looks at the block's instructions from `first` on, which a copy has just become. Those from
# `straight` on run in order, with no label among them.
cdef extern void drop_repeated_moves(
    Lowering* lowering, uint32_t straight, uint32_t first
) noexcept nogil
