"""Routes each value that leaves a loop through phis in the exit blocks.

Lanes may leave in different iterations, so a value that is uniform inside may not be so outside.
"""
from gcnback._core.dag.node cimport Dag

# The CFG must be reducible, with no critical edge. Returns the number of new phis.
cdef extern int close_loops(Dag* dag) noexcept nogil
