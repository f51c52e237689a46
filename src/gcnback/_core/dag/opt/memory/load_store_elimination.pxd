"""Removes loads whose values are known, and stores that nothing can see."""
from gcnback._core.dag.node cimport Dag

cdef extern int optimize_memory(Dag* dag) noexcept nogil
