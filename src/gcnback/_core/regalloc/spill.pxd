"""Brings register demand within the function's limits."""
from gcnback._core.mir.ir cimport Function

cdef int spill(Function* function) except -1 nogil
