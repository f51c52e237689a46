"""Lets an instruction read another lane itself, in place of a move with DPP."""
from gcnback._core.mir.ir cimport Function

# Comes after `fold_operands`, since only VGPRs may stand next to DPP.
cdef extern int fuse_dpp(Function* function) noexcept nogil
