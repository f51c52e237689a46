"""Checks the invariants of a DAG."""
from gcnback._core.dag.node cimport Dag

# Raises an AssertionError that names the node or block at fault, and leaves the DAG as it is.
# Pure nodes that no pinned one needs are not looked at, nor is dominance in unreachable blocks.
cdef extern void verify_dag(Dag* dag) noexcept nogil
