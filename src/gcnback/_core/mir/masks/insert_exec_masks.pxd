"""Builds the linear CFG, with the exec masks that carry lanes through it."""
from gcnback._core.mir.ir cimport Function

# This is the pass `structurize`. Returns how many restore blocks it made.
cdef extern int insert_exec_masks(Function* function) noexcept nogil
