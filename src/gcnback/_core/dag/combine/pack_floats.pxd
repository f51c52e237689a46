"""Computes pairs of floats that are bound for adjacent registers with one packed instruction."""
from gcnback._core.dag.node cimport Dag

# On the legal DAG, after multiplications and additions have been fused.
cdef extern int pack_floats(Dag* dag) noexcept nogil
