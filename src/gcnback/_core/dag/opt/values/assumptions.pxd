"""Turns `assume` nodes into known bits, and removes them."""
from gcnback._core.dag.node cimport Dag

# Returns how many there were.
cdef extern int apply_assumptions(Dag* dag) noexcept nogil
