"""Hoists loads into groups, so that their latencies overlap, within the occupancy target."""
from gcnback._core.mir.ir cimport Function

cdef int schedule(Function* function) except -1 nogil
