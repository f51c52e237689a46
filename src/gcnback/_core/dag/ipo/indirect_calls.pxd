"""Puts each indirect call in a loop that runs it once for each distinct address among the lanes."""
from gcnback._core.dag.node cimport Dag

# The CFG must not be simplified afterwards: that would move the call out of its loop.
cdef extern int serialize_indirect_calls(Dag* dag) noexcept nogil
