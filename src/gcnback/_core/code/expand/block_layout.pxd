"""Tidies the control flow between blocks of code, lays them out and adds the branches."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport LoweredBlock
from gcnback._core.code.function cimport Routine
from gcnback._core.mir.ir cimport Function

cdef extern void lay_out_blocks(
    Function* function, Routine* routine, LoweredBlock* blocks, uint32_t count
) noexcept nogil
