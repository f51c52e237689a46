"""Shows a DAG as text."""
from gcnback._core.dag.node cimport Dag
from gcnback._core.support.arena cimport Text

# Appends to `out`, and leaves the DAG as it is. A pure node is listed just above its first use,
# which says nothing about where it will be computed.
cdef extern void print_dag(Dag* dag, Text* out) noexcept nogil
