"""Decides which unit computes each node, and which nodes run with every lane on."""
from gcnback._core.mir.select.state cimport Selector

# Fills in the choices and the lists, from `s.order`. It numbers the nodes anew, so that none can be
# made or looked up afterwards.
cdef extern void assign_banks(Selector* s) noexcept nogil
