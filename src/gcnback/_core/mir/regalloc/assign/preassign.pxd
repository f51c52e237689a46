"""Reserves registers for the bundles, before the assigner walks the code."""
from gcnback._core.mir.ir cimport Function
from gcnback._core.mir.regalloc.assign.coalesce cimport Coalescing

# Each table must have its width, its ceiling, its soft limit and is_tight. The ceiling may rise.
cdef extern void preassign_bundles(Function* function, Coalescing* coalescing) noexcept nogil
