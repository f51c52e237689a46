"""Moves accumulators into AGPRs, where the VGPRs have no room for them."""
from gcnback._core.mir.ir cimport Function

# After `prepare`. Needs liveness; True if that is now out of date.
cdef extern bint move_accumulators(Function* function) noexcept nogil
