"""Finds the variables that nothing writes."""
from gcnback._core.dag.node cimport Program

# Marks them as constant, so that loads of them fold. Returns how many there are.
cdef extern int find_constant_globals(Program* program) noexcept nogil
