"""Computes two 16-bit values with one packed instruction, where they share a dword anyway."""
from gcnback._core.dag.node cimport Dag, Node

# For a concat. The pairs of operands that it makes are concats too, to be packed in their turn.
cdef extern void pack_halves(Dag* dag, Node* n) noexcept nogil
# For an fmin or an fmax of halves. It joins one on the low halves of two registers with one on
# their high halves, whatever uses them.
cdef extern void pack_bounds(Dag* dag, Node* low) noexcept nogil
