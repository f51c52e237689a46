"""Fills the cycles in which an instruction would wait for its operands with later instructions."""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.mir.ir cimport Function

# Needs liveness, and keeps the demand for SGPRs and VGPRs within `budget`. Returns how many moved.
cdef extern uint32_t fill_stalls(Function* function, const int32_t* budget) noexcept nogil
