"""Makes one wide phi of those that carry the elements of a matrix, so that it stays in place."""
from gcnback._core.dag.node cimport Dag

# After the divergence analysis. The imm of a wide phi is 1, which keeps the legalizer from it.
cdef extern int widen_phis(Dag* dag) noexcept nogil
