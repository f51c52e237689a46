"""Puts the nodes of each block in a row."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# The result is by block, and has no phis and no constants.
cdef extern Vec[Node*]* order_blocks(Selector* s) noexcept nogil
