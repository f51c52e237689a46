"""Turns flat accesses into global, LDS or private ones where the pointer's origin is known."""
from gcnback._core.dag.node cimport Dag

cdef extern int infer_spaces(Dag* dag) noexcept nogil
