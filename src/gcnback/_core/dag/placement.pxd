"""Chooses a block for each pure node."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node
from gcnback._core.support.arena cimport Vec

# Sets `block` of each live pure node: the nearest common dominator of its uses, then out of each
# loop in which it is invariant. A phi uses its operand in the predecessor. Returns the live nodes
# in topological order.
cdef extern Vec[Node*] place(Dag* dag) noexcept nogil

# A dominator further up, spaced as in a skew-binary number: any climb takes log n leaps.
cdef struct Leap:
    Block* to
    uint32_t length

# By block.
cdef extern Leap* find_leaps(Dag* dag) noexcept nogil
