"""Shortens the instructions that change exec, once it is known which of them stay."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport LoweredBlock
from gcnback._core.code.operand_view cimport Tables
from gcnback._core.mir.ir cimport Function
from gcnback._core.support.arena cimport Arena

cdef struct ExecTidier:
    Arena* arena
    Function* function
    Tables tables
    uint32_t* readers  # By value, these count the uses that stay. It is NULL until it is needed.

# Blocks come last to first, and each goes through these three in order. Between the second and the
# third, the caller may remove the block's `exec_write`.

# Whether `fork` could set exec for its second side at once, as `second`, to which it falls, would.
cdef extern bint enter_second_side(
    ExecTidier* t, LoweredBlock* fork, LoweredBlock* second
) noexcept nogil
cdef extern void drop_unused_save(ExecTidier* t, LoweredBlock* lowered) noexcept nogil
cdef extern void fuse_compare(ExecTidier* t, LoweredBlock* lowered) noexcept nogil
