"""Gives an address to each LDS variable that a called function names."""
from gcnback._core.dag.node cimport Program

# Sets dag.shared_lds wherever it is needed. Returns the number of variables placed.
cdef extern int place_shared_lds(Program* program) noexcept nogil
