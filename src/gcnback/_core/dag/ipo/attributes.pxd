"""Passes what callees need up the call graph, and what kernels promise down it."""
from gcnback._core.dag.node cimport Program

# Returns the number of the call graph's components.
cdef extern int propagate_attributes(Program* program) noexcept nogil
