"""Moves reloads up and spills down, so that their trips to scratch overlap."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function

# Needs liveness, and keeps it. The demand for VGPRs does not rise above the limit.
cdef extern void overlap_scratch_accesses(Function* function, uint32_t limit) noexcept nogil
