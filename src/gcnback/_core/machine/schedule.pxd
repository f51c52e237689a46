"""Hoists loads into groups, so that their latencies overlap, as far as the occupancy target allows."""
from gcnback._core.mir.ir cimport Function

cdef int schedule(Function* function) except -1 nogil
