"""Turns allocated MIR into machine code."""
from gcnback._core.code.function cimport Routine
from gcnback._core.mir.ir cimport Function

# Fills in `routine`, which has its arena. It may add a few SGPRs to the kernel's count.
cdef extern void lower(Function* function, Routine* routine) noexcept nogil
