"""Brings register demand within the function's limits."""
from gcnback._core.mir.ir cimport Function

cdef extern int spill(Function* function) noexcept nogil
# For text that says it is FITTED, and may have been edited or given lower limits since.
cdef extern void require_fit(Function* function) noexcept nogil
