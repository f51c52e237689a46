"""Every way out of an iteration leads to a funnel, with a number that says where to go from there.
The funnel's other phis are shared by all destinations, since a lane has only one.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.loop_shape cimport remove_sole_phis
from gcnback._core.dag.builder cimport append_arg, constant, icmp, new_phi, remove_arg, undef
from gcnback._core.dag.cfg cimport branch, jump, new_block
from gcnback._core.dag.node cimport (
    EQ, Block, BlockPointer, Loop, Node, arg, contains, derive_from_block,
)
from gcnback._core.support.arena cimport Vec

cdef enum:
    MOST_EXITS = 12  # a funnel makes the loop's counters divergent, which fewer do not pay for
    MOST_EXITS_OF_A_NEST = 48  # and it turns the scalar branches of inner loops into masked ones

ctypedef Loop* LoopPointer

cdef struct Funneler:
    Dag* dag
    uint32_t block_count  # before any were added
    Loop** leaves  # by block: the loop whose funnel it will jump to
    Loop** listed_for  # by block: the latest loop to have it as a destination
    Vec[Block*] destinations
    Vec[Node*] carriers  # of one destination: for each phi, the funnel's
    Node* selector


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


cdef void pad(Dag* dag, Node* phi, uint32_t arity) noexcept nogil:
    while phi.arity < arity:
        append_arg(dag, phi, undef(dag, phi.bits))


cdef void choose_carriers(Funneler* f, Block* to) noexcept nogil:
    carrier = f.selector
    f.carriers.size = 0
    for phi in to.phis:
        carrier = carrier.next
        while carrier != NULL and carrier.bits != phi.bits:
            carrier = carrier.next
        if carrier == NULL:
            carrier = new_phi(f.dag, f.selector.block, phi.bits)
        f.carriers.push(f.dag.arena, carrier)


cdef void divert(Funneler* f, Block* to, uint32_t index, uint32_t number) noexcept nogil:
    cdef uint32_t i = 0
    dag, funnel, source = f.dag, f.selector.block, to.preds[index]
    append_arg(dag, f.selector, constant(dag, 32, number))
    for phi in to.phis:
        pad(dag, f.carriers[i], funnel.preds.size)
        append_arg(dag, f.carriers[i], arg(phi, index))
        remove_arg(dag, phi, index)
        i += 1
    to.preds[index] = to.preds.back()
    to.preds.size -= 1
    funnel.preds.push(dag.arena, source)
    source.succs[source.succs[0] != to] = funnel


cdef void funnel_loop(Funneler* f, Loop* loop, Vec[Block*] exits) noexcept nogil:
    cdef uint32_t number, i
    dag = f.dag
    derive_from_block(dag, loop.header)
    test = new_block(dag)
    f.selector = new_phi(dag, test, 32)
    f.destinations.size = 0
    f.destinations.push(dag.arena, loop.header)
    for block in exits:
        add_destination(f, loop, block)
    for number in range(f.destinations.size):
        to = f.destinations[number]
        choose_carriers(f, to)
        for i in reversed(range(to.preds.size)):
            if takes_funnel(f, loop, to.preds[i]):
                divert(f, to, i, number)
        test = dispatch(f, test, to, number)
    for phi in f.selector.block.phis:
        pad(dag, phi, phi.block.preds.size)


cdef bint takes_funnel(Funneler* f, Loop* loop, Block* source) noexcept nogil:
    if source.index >= f.block_count:
        return False
    return contains(loop, source) or f.leaves[source.index] == loop


cdef Block* dispatch(Funneler* f, Block* test, Block* to, uint32_t number) noexcept nogil:
    """Ends `test`, and returns the block that tests for the next destination."""
    cdef uint32_t i = 0
    cdef Block* following = NULL
    dag = f.dag
    if number + 1 == f.destinations.size:
        jump(dag, test, to)
    else:
        following = new_block(dag)
        branch(dag, test, icmp(dag, EQ, f.selector, constant(dag, 32, number)), to, following)
    for phi in to.phis:
        append_arg(dag, phi, f.carriers[i])
        i += 1
    return following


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
    cdef bint* is_spoiled = dag.arena.make[bint](dag.loops.size)  # by a funnel round it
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
