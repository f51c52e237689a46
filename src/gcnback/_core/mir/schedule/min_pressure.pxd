"""Reorders a block so that it needs fewer VGPRs."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function

# Reorders the blocks that are over the budget. Needs liveness; returns whether that is out of date.
cdef extern bint reduce_pressure(Function* function, uint32_t budget) noexcept nogil
