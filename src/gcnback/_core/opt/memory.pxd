"""Removes loads whose values are known, and stores that nothing can see."""
from gcnback._core.dag.node cimport Dag

cdef int optimize_memory(Dag* dag) except -1 nogil
