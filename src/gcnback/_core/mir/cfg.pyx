"""Both take one sweep, because the CFG is reducible and its blocks are in topological order.

Dominators are found as in Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm": a
block's dominator is the nearest common ancestor of its predecessors. Back edges add nothing in a
reducible graph, so their iteration is not needed. The verifier has its own copy, on purpose.
"""
from libc.stdint cimport uint32_t

ctypedef MBlock* BlockPointer
ctypedef MLoop* MLoopPointer


cdef MBlock** find_linear_dominators(Function* function) noexcept nogil:
    cdef MBlock** dominators = function.arena.make[BlockPointer](function.blocks.size)
    cdef uint32_t* climbed_for = function.arena.make[uint32_t](function.blocks.size)
    cdef MBlock* dominator
    cdef uint32_t i
    for block in function.blocks:
        dominator = NULL
        for i in reversed(range(block.linear_preds.size)):  # latest first, so few steps repeat
            pred = block.linear_preds[i]
            if pred.index < block.index and dominator == NULL:
                dominator = pred
            elif pred.index < block.index:
                dominator = common_dominator(dominators, dominator, pred, climbed_for, block.index)
        dominators[block.index] = dominator
    return dominators


cdef MBlock* common_dominator(
    MBlock** dominators, MBlock* a, MBlock* b, uint32_t* climbed_for, uint32_t join
) noexcept nogil:
    """`a` dominates all that was climbed for this join before, so nothing is climbed twice."""
    while a != b and climbed_for[b.index] != join:
        if a.index > b.index:
            a = dominators[a.index]
        else:
            climbed_for[b.index] = join
            b = dominators[b.index]
    return a


cdef MLoop** find_linear_loops(Function* function) noexcept nogil:
    cdef MLoop** loops = function.arena.make[MLoopPointer](function.blocks.size)
    cdef MLoop* loop = NULL
    cdef MLoop* inner
    for block in function.blocks:
        while loop != NULL and loop.last.index < block.index:
            loop = loop.parent
        latch = last_latch(block)
        if latch != NULL:
            inner = function.arena.make[MLoop]()
            inner[0] = MLoop(loop, block, latch)
            loop = inner
        loops[block.index] = loop
    return loops


cdef MBlock* last_latch(MBlock* block) noexcept nogil:
    cdef MBlock* latch = NULL
    for pred in block.linear_preds:
        if pred.index >= (block.index if latch == NULL else latch.index):
            latch = pred
    return latch
