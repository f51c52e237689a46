"""Makes direct calls of the indirect ones whose target has become known."""
from gcnback._core.dag.node cimport Dag

# Returns how many there were.
cdef extern int devirtualize_calls(Dag* dag) noexcept nogil
