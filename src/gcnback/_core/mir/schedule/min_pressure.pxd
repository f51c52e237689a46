"""Reorders a block so that it needs fewer VGPRs."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function

# Of the blocks whose demand is over the budget. Needs liveness; True if that is now out of date.
cdef extern bint reduce_pressure(Function* function, uint32_t budget) noexcept nogil
