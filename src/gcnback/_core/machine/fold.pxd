"""Folds constants, scalars, copies and modifiers into the instructions that use them."""
from gcnback._core.mir.ir cimport Function

cdef int fold_operands(Function* function) except -1 nogil
