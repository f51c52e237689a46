"""Turns allocated MIR into machine code."""
from gcnback._core.emit.program cimport Routine
from gcnback._core.mir.ir cimport Function

# Fills in `routine`, which has its arena. It may add a few SGPRs to the kernel's count.
cdef int lower(Function* function, Routine* routine) except -1 nogil
