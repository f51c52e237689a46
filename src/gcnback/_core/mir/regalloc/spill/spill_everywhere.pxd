"""Spills the long intervals (mir/block_intervals.pxd) everywhere, which needs no liveness."""
from gcnback._core.mir.ir cimport Function

# It follows `prepare`. Each value is stored after its definition and loaded before each use.
cdef extern void spill_everywhere(Function* function) noexcept nogil
