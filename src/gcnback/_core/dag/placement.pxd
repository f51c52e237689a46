"""Chooses a block for each pure node."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node, Use
from gcnback._core.support.arena cimport Vec

# Sets `block` of each live pure node: the nearest common dominator of its uses, then out of each
# loop in which it is invariant. A phi uses its operand in the predecessor. Returns the live nodes
# in topological order.
cdef extern Vec[Node*] place(Dag* dag) noexcept nogil

# Follows `place`, and needs divergence. Where a block loads many values, it keeps there what makes
# few of them.
cdef extern void raise_reductions(Dag* dag, Vec[Node*] order) noexcept nogil

# Whether the user takes this operand from other lanes even if they are off. Its value must then be
# computed no further down than the source has it.
cdef extern bint reads_inactive_lanes(const Dag* dag, const Use* use) noexcept nogil

# A dominator further up, spaced as in a skew-binary number: any climb takes log n leaps.
cdef struct Leap:
    Block* to
    uint32_t length

# Returns one for each block.
cdef extern Leap* find_leaps(Dag* dag) noexcept nogil
