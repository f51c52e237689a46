"""Moves loads into the one side of a branch that uses them.

Pure nodes are placed at their uses. A load left behind would hold its registers all the way there.
"""
from gcnback._core.dag.node cimport Dag

cdef extern int sink_loads(Dag* dag) noexcept nogil
