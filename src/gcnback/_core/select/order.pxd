"""Puts the nodes of each block in a row."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# `order` is topological. The result is by block, and has no phis. Pairs sums with their carries.
cdef Vec[Node*]* order_blocks(Selector* s, Vec[Node*] order) noexcept nogil
