"""Orders instructions for occupancy, then hoists loads into groups whose latencies overlap."""
from gcnback._core.mir.ir cimport Function

cdef int schedule(Function* function) except -1 nogil
