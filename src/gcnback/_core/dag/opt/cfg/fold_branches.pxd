"""Propagates constants through branches."""
from gcnback._core.dag.node cimport Dag

# Returns how many branches it removed. It leaves the CFG analyzed, if there were any.
cdef extern int fold_branches_forward(Dag* dag) noexcept nogil
