"""Turns flat accesses into global, LDS or private ones where the pointer's origin is known."""
from gcnback._core.dag.node cimport Dag

cdef extern int infer_spaces(Dag* dag) noexcept nogil
# This also finds the pointers that a kernel loads before anything in it can have stored them.
cdef extern int infer_spaces_of_loaded_pointers(Dag* dag) noexcept nogil
