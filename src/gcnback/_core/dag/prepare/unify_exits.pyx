"""As LLVM's UnifyLoopExits does, this leads every way out of an iteration to a dispatcher, called
the funnel, which then goes round again or on to the exit that the lane chose. LLVM does so for
every loop. Here it is done only where the masks of the exits would cost more than the funnel.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport remove_sole_phis
from gcnback._core.dag.node cimport Block, BlockPointer, Loop, contains, derive_from_block
from gcnback._core.dag.prepare.dispatcher cimport (
    close_destination, divert_edge, new_dispatcher, open_destination,
)
from gcnback._core.support.arena cimport Vec

cdef enum:
    MOST_EXITS = 12  # A funnel makes the loop's counters divergent, which fewer do not pay for.
    MOST_EXITS_OF_A_NEST = 48  # It also turns the scalar branches of inner loops into masked ones.

ctypedef Loop* LoopPointer

cdef struct Funneler:
    Dag* dag
    uint32_t block_count  # There were so many before any were added.
    Loop** leaves  # For each block, this is the loop whose funnel it will jump to.
    Loop** listed_for  # For each block, this is the latest loop to have it as a destination.
    Vec[Block*] destinations


cdef Loop* loop_left_for(Block* block) noexcept nogil:
    """The outermost, if the block is an exit."""
    cdef Loop* left = NULL
    cdef Loop* loop = NULL
    if block.preds.size == 1:
        loop = block.preds[0].loop
    while not contains(loop, block):
        left, loop = loop, loop.parent
    return left


cdef bint only_joins(Funneler* f, Block* block) noexcept nogil:
    if block.body.size > 1 or block.succs.size != 1:
        return False
    join = block.succs[0]
    if join.index >= f.block_count or join.preds.size == 1:
        return False
    return join.loop == NULL or join.loop.header != join


cdef void add_destination(Funneler* f, Loop* loop, Block* block) noexcept nogil:
    """An exit with nothing to do leads to the funnel, so that those to one place share a number."""
    if only_joins(f, block):
        remove_sole_phis(f.dag, block)
        f.leaves[block.index] = loop
        block = block.succs[0]
    if f.listed_for[block.index] != loop:
        f.listed_for[block.index] = loop
        f.destinations.push(f.dag.arena, block)


cdef void funnel_loop(Funneler* f, Loop* loop, Vec[Block*] exits) noexcept nogil:
    cdef uint32_t i
    derive_from_block(f.dag, loop.header)
    f.destinations.size = 0
    f.destinations.push(f.dag.arena, loop.header)
    for block in exits:
        add_destination(f, loop, block)
    dispatcher = new_dispatcher(f.dag, f.destinations.size)
    for to in f.destinations:
        open_destination(dispatcher, to)
        for i in reversed(range(to.preds.size)):
            if takes_funnel(f, loop, to.preds[i]):
                divert_edge(dispatcher, i)
        close_destination(dispatcher)


cdef bint takes_funnel(Funneler* f, Loop* loop, Block* source) noexcept nogil:
    if source.index >= f.block_count:
        return False
    return contains(loop, source) or f.leaves[source.index] == loop


cdef inline bint is_worth_a_funnel(const Loop* loop, uint32_t exits) noexcept nogil:
    return exits > (MOST_EXITS_OF_A_NEST if loop.has_children else MOST_EXITS)


cdef Funneler* new_funneler(Dag* dag) noexcept nogil:
    cdef Funneler* f = dag.arena.make[Funneler]()
    f.dag, f.block_count = dag, dag.blocks.size
    f.leaves = dag.arena.make[LoopPointer](dag.blocks.size)
    f.listed_for = dag.arena.make[LoopPointer](dag.blocks.size)
    return f


cdef int funnel_exits(Dag* dag) noexcept nogil:
    cdef Vec[Block*]* exits = dag.arena.make[Vec[BlockPointer]](dag.loops.size)
    cdef bint* is_spoiled = dag.arena.make[bint](dag.loops.size)  # A funnel is around it.
    cdef Funneler* f = NULL
    cdef int count = 0
    cdef uint32_t i
    for block in dag.blocks:
        loop = loop_left_for(block)
        if loop != NULL:
            exits[loop.index].push(dag.arena, block)
    for i in reversed(range(dag.loops.size)):
        loop = dag.loops[i]
        is_spoiled[i] = loop.parent != NULL and is_spoiled[loop.parent.index]
        if not is_spoiled[i] and is_worth_a_funnel(loop, exits[i].size):
            f = new_funneler(dag) if f == NULL else f
            funnel_loop(f, loop, exits[i])
            is_spoiled[i] = True
            count += 1
    return count
