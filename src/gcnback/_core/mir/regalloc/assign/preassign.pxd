"""Reserves registers for the bundles, before the assigner walks the code."""
from gcnback._core.mir.ir cimport Function, Value
from gcnback._core.mir.regalloc.assign.coalesce cimport Coalescing, Extent

# Each table must have its width, its ceiling, its soft limit and is_tight. The ceiling may rise.
cdef extern void preassign_bundles(Function* function, Coalescing* coalescing) noexcept nogil
# Gives up a wave for a value that is live in this extent, if that pays. Returns whether it did.
cdef extern bint raise_ceiling(
    Coalescing* coalescing, const Value* value, Extent extent
) noexcept nogil
