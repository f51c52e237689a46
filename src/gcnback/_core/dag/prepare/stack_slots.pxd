"""Lets frame objects share a slot if they are never live together."""
from gcnback._core.dag.node cimport Dag

# Removes every lifetime marker. Returns the number of objects that moved into another's slot.
cdef extern int share_stack_slots(Dag* dag) noexcept nogil
