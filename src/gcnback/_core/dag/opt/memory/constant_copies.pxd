"""Reads constant memory in place of a copy of it on the stack."""
from gcnback._core.dag.node cimport Dag

# Returns how many stack objects it removed.
cdef extern int forward_constant_copies(Dag* dag) noexcept nogil
