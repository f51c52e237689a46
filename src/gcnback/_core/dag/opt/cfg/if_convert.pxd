"""Turns branches whose sides have no effects into selects."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node
from gcnback._core.support.arena cimport Vec

cdef struct Tally:
    uint32_t estimate  # The count belongs to this one.
    uint32_t uses

cdef struct IfConverter:
    Dag* dag
    uint32_t estimate
    Vec[Tally] tallies  # They are indexed by node id.
    Vec[Node*] stack

# The join's predecessor `direct` also reaches it through the empty predecessor `detour`. If it is
# cheap enough, this removes the detour, whose place the last predecessor fills.
cdef extern bint convert_triangle(
    IfConverter* converter, Block* join, uint32_t detour, uint32_t direct
) noexcept nogil
# If the block only tests, and shares a successor with the branch before it, makes the two one.
cdef extern bint join_conditions(IfConverter* converter, Block* test) noexcept nogil
