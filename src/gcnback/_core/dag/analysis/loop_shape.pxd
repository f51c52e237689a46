"""Questions about the shape of blocks and loops that several passes ask."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport replace
from gcnback._core.dag.node cimport Block, Dag, Loop, Node, arg, contains


cdef inline Node* branch_condition(const Block* block) noexcept nogil:
    return arg(block.body.last, 0)


cdef inline Block* other_succ(Block* block, const Block* succ) noexcept nogil:
    return block.succs[block.succs[0] == succ]


cdef inline bint is_bare(const Block* block) noexcept nogil:
    """Whether it holds only its terminator."""
    return block.phis.size == 0 and block.body.size == 1


cdef inline uint32_t remove_sole_phis(Dag* dag, Block* block) noexcept nogil:
    """The block has one predecessor. Returns how many phis it had."""
    cdef uint32_t count = block.phis.size
    while block.phis.size:
        replace(dag, block.phis.first, arg(block.phis.first, 0))
    return count


cdef inline bint has_one_entry_and_latch(const Loop* loop) noexcept nogil:
    return loop.header.preds.size == 2


cdef inline uint32_t back_index(const Loop* loop) noexcept nogil:
    """Which of the header's two predecessors is the latch."""
    return contains(loop, loop.header.preds[1])


cdef inline Block* latch_of(const Loop* loop) noexcept nogil:
    return loop.header.preds[back_index(loop)]


cdef inline uint32_t block_count(const Loop* loop) noexcept nogil:
    return loop.last.index + 1 - loop.header.index


cdef inline bint exits(const Loop* loop, Block* block) noexcept nogil:
    for succ in block.succs:
        if not contains(loop, succ):
            return True
    return False


cdef inline bint exits_only_from(Dag* dag, const Loop* loop, const Block* block) noexcept nogil:
    """With NULL, whether the loop has no exit at all."""
    cdef uint32_t i
    for i in range(loop.header.index, loop.last.index + 1):
        if exits(loop, dag.blocks[i]) != (dag.blocks[i] == block):
            return False
    return True


cdef inline uint32_t* loop_heights(Dag* dag) noexcept nogil:
    """For each loop, how many levels of loops it has within it."""
    cdef uint32_t* height = dag.arena.make[uint32_t](dag.loops.size)
    for loop in dag.loops:
        if loop.parent != NULL:
            height[loop.parent.index] = max(height[loop.parent.index], height[loop.index] + 1)
    return height
