"""Joins `if c: ...` statements that have the same condition, such as a JIT's masked loads."""
from gcnback._core.dag.node cimport Dag

# Moves nodes but no edge, so it leaves empty arms behind. The CFG must be analyzed.
cdef extern int merge_guarded_blocks(Dag* dag) noexcept nogil
