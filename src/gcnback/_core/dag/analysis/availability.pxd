"""Tells whether a value could be computed earlier than where it is used."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node, arg, is_pinned
from gcnback._core.support.arena cimport Vec

cdef enum:
    MOST_VISITS = 256

cdef struct Search:
    Dag* dag
    uint32_t number
    Vec[uint32_t] visited_in  # It is indexed by node id.
    Vec[Node*] stack


cdef inline bint is_ready(
    Search* search, Node* value, uint32_t limit, const Block* moving
) noexcept nogil:
    """Whether all the pinned nodes that it needs are in `moving` or in blocks below index `limit`.

    False, too, if it takes long to find out.
    """
    cdef uint32_t visits = 0, i
    arena = search.dag.arena
    search.visited_in.resize(arena, search.dag.node_count)
    search.number += 1
    search.stack.size = 0
    search.stack.push(arena, value)
    while search.stack.size:
        n = search.stack.pop()
        if is_pinned(n):
            if n.block.index >= limit and n.block != moving:
                return False
        elif search.visited_in[n.id] != search.number:
            search.visited_in[n.id] = search.number
            visits += 1
            if visits > MOST_VISITS:
                return False
            for i in range(n.arity):
                search.stack.push(arena, arg(n, i))
    return True
