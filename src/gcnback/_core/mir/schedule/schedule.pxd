"""Orders instructions for occupancy, then hoists loads into groups whose latencies overlap."""
from gcnback._core.mir.ir cimport Function

cdef extern int schedule(Function* function) noexcept nogil
