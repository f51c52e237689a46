"""Sends remote values (mir/block_intervals.pxd) to memory for life, which needs no liveness."""
from gcnback._core.mir.ir cimport Function

# After `prepare`. Each is stored after its definition and loaded before each use.
cdef extern void exile_values(Function* function) noexcept nogil
