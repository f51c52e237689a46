"""Removes loads whose values are known, and stores that nothing can see."""
from gcnback._core.dag.node cimport Dag

cdef extern int eliminate_accesses(Dag* dag) noexcept nogil
