"""Chooses a block for each pure node."""
from gcnback._core.dag.node cimport Dag, Node
from gcnback._core.support.arena cimport Vec

# Sets `block` of each live pure node: the nearest common dominator of its uses, then out of each
# loop in which it is invariant. A phi uses its operand in the predecessor. Returns the live nodes
# in topological order.
cdef Vec[Node*] place(Dag* dag) noexcept nogil
