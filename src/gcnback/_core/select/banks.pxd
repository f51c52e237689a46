"""Decides which unit computes each node, and which nodes run with every lane on."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# `order` is topological.
cdef void assign_banks(Selector* s, Vec[Node*] order) noexcept nogil
