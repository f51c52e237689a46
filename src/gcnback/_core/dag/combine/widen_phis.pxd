"""Makes one wide phi of those that carry the elements of a matrix, so that it stays in place."""
from gcnback._core.dag.node cimport Dag

# It runs after the divergence analysis. The legalizer leaves the new phis whole.
cdef extern int widen_phis(Dag* dag) noexcept nogil
