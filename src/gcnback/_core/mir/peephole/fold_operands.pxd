"""Folds constants, scalars, copies and modifiers into the instructions that use them."""
from gcnback._core.mir.ir cimport Function

cdef extern int fold_operands(Function* function) noexcept nogil
