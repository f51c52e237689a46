"""Moves accumulators into AGPRs, where the VGPRs have no room for them."""
from gcnback._core.mir.ir cimport Function

# It follows `prepare`, and needs liveness. Returns whether that is now out of date.
cdef extern bint move_accumulators(Function* function) noexcept nogil
