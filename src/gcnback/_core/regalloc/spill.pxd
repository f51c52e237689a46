"""Brings register demand within the function's limits."""
from gcnback._core.mir.ir cimport Function

cdef int spill(Function* function) except -1 nogil
# For text that says it is FITTED, and may have been edited or given lower limits since.
cdef int require_fit(Function* function) except -1 nogil
