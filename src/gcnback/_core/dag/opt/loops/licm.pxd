"""Moves loads that give the same value in every iteration out of innermost loops."""
from gcnback._core.dag.analysis.alias cimport Aliases

# The CFG must be analyzed and reducible, and is so afterwards.
cdef extern int hoist_loads(Aliases* aliases) noexcept nogil
