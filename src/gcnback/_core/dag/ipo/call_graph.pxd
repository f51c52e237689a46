"""Records whom each compiled function calls, and orders the functions bottom-up."""
from gcnback._core.dag.node cimport Program

# Sets kernel.calls of each compiled function, and program.call_graph. Returns the number of edges.
cdef extern int build_call_graph(Program* program) noexcept nogil
