"""Makes SCC values fit the one bit that there is: each is used in its block, before the next."""
from gcnback._core.mir.ir cimport Function

cdef extern int settle_scc(Function* function) noexcept nogil
