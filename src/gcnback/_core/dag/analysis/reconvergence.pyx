"""This is a forward dataflow analysis, whose fact is the sorted list of the blocks at which lanes
may be parked. Those lists are what Diamos and others call thread frontiers ("SIMD re-convergence at
thread frontiers", 2011). In `if c: A else: B; J`, with a divergent c and the blocks in that order,
lanes are parked at B while A runs, and at J while B runs.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Loop, contains

ctypedef Waiting* WaitingPointer


cdef Waiting* prepend(Dag* dag, Block* block, Waiting* rest) noexcept nogil:
    cdef Waiting* cell = dag.arena.make[Waiting]()
    cell.block, cell.rest = block, rest
    return cell


cdef Waiting* merged(Dag* dag, Waiting* a, Waiting* b) noexcept nogil:
    cdef Waiting* head = NULL
    cdef Waiting** tail = &head
    while a != NULL and b != NULL and a != b:
        if b.block.index < a.block.index:
            a, b = b, a
        if a.block == b.block:
            b = b.rest
        tail[0] = prepend(dag, a.block, NULL)
        tail, a = &tail[0].rest, a.rest
    tail[0] = a if a != NULL else b
    return head


cdef Loop* outermost_left(Block* source, Block* to) noexcept nogil:
    cdef Loop* left = NULL
    cdef Loop* loop = source.loop
    while not contains(loop, to):
        left, loop = loop, loop.parent
    return left


cdef Sweep* begin_sweep(Dag* dag) noexcept nogil:
    cdef Sweep* sweep = dag.arena.make[Sweep]()
    cdef uint32_t i
    sweep.dag = dag
    sweep.on_entry = dag.arena.make[WaitingPointer](dag.blocks.size)
    sweep.exits = dag.arena.make[WaitingPointer](dag.loops.size)
    for i in reversed(range(dag.blocks.size)):
        block = dag.blocks[i]
        if block.preds.size == 1:
            loop = outermost_left(block.preds[0], block)
            if loop != NULL and loop.divergent:
                sweep.exits[loop.index] = prepend(dag, block, sweep.exits[loop.index])
    return sweep


cdef void go_to(Sweep* sweep, Block* block, Waiting* waiting) noexcept nogil:
    if waiting != NULL and waiting.block == block:
        waiting = waiting.rest
    sweep.on_entry[block.index] = merged(sweep.dag, sweep.on_entry[block.index], waiting)


cdef Waiting* park(Sweep* sweep, Block* block, Waiting* waiting) noexcept nogil:
    block.parked = True
    return merged(sweep.dag, prepend(sweep.dag, block, NULL), waiting)


cdef bint leaves_divergent_loop(Block* source, Block* to) noexcept nogil:
    cdef Loop* loop = source.loop
    while not contains(loop, to) and not loop.divergent:
        loop = loop.parent
    return not contains(loop, to)


cdef void sweep_branch(Sweep* sweep, Block* block, Waiting* waiting) noexcept nogil:
    cdef Loop* loop = block.loop
    cdef bint swap = block.succs[0].index > block.succs[1].index
    near, far = block.succs[swap], block.succs[1 - swap]
    cdef bint overtakes = waiting != NULL and waiting.block.index <= far.index
    if block.body.last.divergent or overtakes or leaves_divergent_loop(block, far):
        block.masked_branch = True
    if not block.masked_branch:
        go_to(sweep, near, waiting)
        go_to(sweep, far, waiting)
        return
    go_to(sweep, near, park(sweep, far, waiting))
    while not contains(loop, far):
        sweep.found_divergent_loop |= not loop.divergent
        loop.divergent = True
        loop = loop.parent


cdef void sweep_jump(Sweep* sweep, Block* block, Waiting* waiting) noexcept nogil:
    succ = block.succs[0]
    if succ.index <= block.index:
        if block.loop.divergent and waiting != NULL:  # The wave leaves when no lane goes round.
            go_to(sweep, waiting.block, waiting)
    elif waiting == NULL or succ.index <= waiting.block.index:
        go_to(sweep, succ, waiting)
    else:
        go_to(sweep, waiting.block, park(sweep, succ, waiting))


cdef void sweep_block(Sweep* sweep, Block* block) noexcept nogil:
    waiting = sweep.on_entry[block.index]
    if block.loop != NULL and block.loop.header == block:  # An earlier iteration parks these.
        waiting = merged(sweep.dag, sweep.exits[block.loop.index], waiting)
    block.resume = NULL
    if waiting != NULL:
        block.resume = waiting.block
    if block.succs.size == 2:
        sweep_branch(sweep, block, waiting)
    elif block.succs.size == 1:
        sweep_jump(sweep, block, waiting)
