"""Sorts by a number, without a call or an unpredictable branch for each comparison."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.support.arena cimport Arena

cdef struct Keyed:
    uint64_t key
    void* item

# Stable, and the quicker the longer the stretches that are in order already. Returns where the
# result is: in `items`, or in as many at `spare`. If that is NULL they come from the arena.
cdef extern Keyed* sort_keyed(
    Arena* arena, Keyed* items, uint32_t count, Keyed* spare
) noexcept nogil
