"""A block that takes over edges to several destinations, and sends each lane on to its own.

For each destination in turn, call `open_destination`, `divert_edge` for each of the edges, and
`close_destination`.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node
from gcnback._core.support.arena cimport Vec

cdef struct Dispatcher:
    Dag* dag
    Node* selector  # This phi gives the number of a lane's destination.
    uint32_t destination_count
    uint32_t number  # This and the rest are of the destination in hand.
    Block* destination
    Block* test
    Vec[Node*] carriers  # For each of its phis, this is the dispatcher's phi that feeds it.

cdef extern Dispatcher* new_dispatcher(Dag* dag, uint32_t destination_count) noexcept nogil
cdef extern void open_destination(Dispatcher* d, Block* destination) noexcept nogil
# Takes the edge from the destination's predecessor `index`, whose place the last one fills.
cdef extern void divert_edge(Dispatcher* d, uint32_t index) noexcept nogil
cdef extern void close_destination(Dispatcher* d) noexcept nogil
