"""Gives each cycle with several entries one header, which dispatches to them. No code is copied."""
from gcnback._core.dag.node cimport Dag

# Leaves the CFG analyzed, and returns the number of new headers.
cdef extern int make_reducible(Dag* dag) noexcept nogil
