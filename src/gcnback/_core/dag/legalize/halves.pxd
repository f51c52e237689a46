"""Computes two 16-bit values with one packed instruction, where they share a dword anyway."""
from gcnback._core.dag.node cimport Dag, Node

# For a concat. The pairs of operands that it makes are concats too, to be packed in their turn.
cdef extern void pack_halves(Dag* dag, Node* n) noexcept nogil
