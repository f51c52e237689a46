"""Orders the instructions of each block, for occupancy and then for latency."""
from gcnback._core.mir.ir cimport Function

cdef extern int schedule(Function* function) noexcept nogil
