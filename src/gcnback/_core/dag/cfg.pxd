"""Edits and analyzes the control-flow graph."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node

# Appends a block with no terminator.
cdef extern Block* new_block(Dag* dag) noexcept nogil
# Appends to both lists. The caller gives each phi of `to` its new operand.
cdef extern void add_edge(Dag* dag, Block* source, Block* to) noexcept nogil
# Takes the edge out of both lists, and its operand out of the phis of `to`. The last predecessor
# takes its place; successors keep their order.
cdef extern void remove_edge(Dag* dag, Block* source, Block* to) noexcept nogil
# Does that for block.preds[index] on this side only, and leaves the predecessor to the caller.
cdef extern void remove_pred(Dag* dag, Block* block, uint32_t index) noexcept nogil
# Makes the successor `old` of `source` be `new`: as remove_edge and add_edge, but in its place.
cdef extern void redirect_edge(Dag* dag, Block* source, Block* old, Block* new) noexcept nogil
# Removes the edge, and ends the block with a jump to its other successor, or else as unreachable.
cdef extern void drop_successor(Dag* dag, Block* block, Block* succ) noexcept nogil
# Connects the block to what lies before its predecessor `index`, which is left unreachable.
cdef extern void bypass_pred(Dag* dag, Block* block, uint32_t index) noexcept nogil
# Puts a new block on the edge. Both ends keep their places in the lists, so phis stay right.
cdef extern Block* split_edge(Dag* dag, Block* source, Block* to) noexcept nogil
# This is the same for the edge from to.preds[index], and needs no search.
cdef extern Block* split_incoming_edge(Dag* dag, Block* to, uint32_t index) noexcept nogil
# Moves what follows `n`, and the successors, to a new block; the old one has no terminator.
cdef extern Block* split_after(Dag* dag, Node* n) noexcept nogil
# These end a block that has no terminator, and add its edges.
cdef extern void jump(Dag* dag, Block* source, Block* to) noexcept nogil
cdef extern void branch(
    Dag* dag, Block* source, Node* condition, Block* yes, Block* no
) noexcept nogil

# Drops unreachable blocks, orders the rest, and finds dominators and natural loops; free if no edge
# has changed. In a reducible CFG the order is topological but for back edges, each loop is
# contiguous, and so is each region: a block, and all blocks that have it as their `region_parent`.
cdef extern void analyze(Dag* dag) noexcept nogil
# The nearest strict dominator that is in no loop which the block itself is outside.
cdef extern Block* region_parent(const Block* block) noexcept nogil


cdef inline uint32_t pred_index(Block* block, const Block* pred) noexcept nogil:
    cdef uint32_t index = 0
    while block.preds[index] != pred:
        index += 1
    return index
