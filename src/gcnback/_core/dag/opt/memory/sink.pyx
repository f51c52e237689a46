"""Pure nodes are placed at their uses. A load left behind would hold its registers all the way
there, and would run in lanes that never use it.

This is code sinking at its simplest. Only the loads at the very end of a block move, and only to
the start of a successor, so they pass no store and need no alias analysis. A load stays if its
value is read from lanes that may be off in that successor.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport is_removable
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport Block, Node, Op, dominates
from gcnback._core.dag.placement cimport place, reads_inactive_lanes


cdef inline bint is_plain_load(const Node* n) noexcept nogil:
    return n != NULL and n.op == Op.LOAD and is_removable(n)


cdef bint is_used_only_below(Dag* dag, Node* load, Block* side) noexcept nogil:
    for use in load.uses:
        block = use.user.block
        if use.user.op == Op.PHI:
            block = block.preds[use - use.user.args]
        if block == NULL or not dominates(side, block) or reads_inactive_lanes(dag, use):
            return False
    return True


cdef uint32_t sink_into(Dag* dag, Block* block, Block* side) noexcept nogil:
    """It takes only the loads after the last effect, so they pass nothing but each other."""
    cdef uint32_t sunk = 0
    earlier = block.body.last.prev
    while is_plain_load(earlier):
        load, earlier = earlier, earlier.prev
        if is_used_only_below(dag, load, side):
            block.body.remove(load)
            side.body.insert_before(side.body.first, load)
            load.block = side
            sunk += 1
    return sunk


cdef inline bint may_sink(const Block* block, const Block* side) noexcept nogil:
    return (
        block.succs.size == 2 and side.preds.size == 1 and side.loop == block.loop
        and is_plain_load(block.body.last.prev)
    )


cdef int sink_loads(Dag* dag) noexcept nogil:
    cdef uint32_t sunk = 0, i
    cdef bint is_placed = False
    analyze(dag)
    for i in reversed(range(dag.blocks.size)):  # So each load moves at most once.
        block = dag.blocks[i]
        for side in block.succs:
            if may_sink(block, side):
                if not is_placed:
                    place(dag)
                    is_placed = True
                sunk += sink_into(dag, block, side)
    return sunk
