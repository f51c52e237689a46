from gcnback._core.dag.builder cimport topological_order
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport Op, arg, dominates, has_made, is_pinned


cdef uint32_t* earliest_blocks(Dag* dag, Vec[Node*] order) noexcept nogil:
    """Their indices. The operands' blocks all dominate the node, so the latest is the deepest."""
    cdef uint32_t* earliest = dag.arena.make[uint32_t](dag.node_count)
    cdef uint32_t deepest, i
    for block in dag.blocks:
        for n in block.phis:
            earliest[n.id] = block.index
    for n in order:
        deepest = 0
        for i in range(n.arity):
            deepest = max(deepest, earliest[arg(n, i).id])
        earliest[n.id] = n.block.index if is_pinned(n) else deepest
    return earliest


cdef Leap* find_leaps(Dag* dag) noexcept nogil:
    cdef Leap* leaps = dag.arena.make[Leap](dag.blocks.size)
    leaps[0].to = dag.blocks[0]
    for block in dag.blocks.items[1:dag.blocks.size]:
        first = &leaps[block.idom.index]
        second = &leaps[first.to.index]
        if first.length and first.length == second.length:
            leaps[block.index] = Leap(second.to, 2 * first.length + 1)
        else:
            leaps[block.index] = Leap(block.idom, 1)
    return leaps


cdef Block* common_dominator(Block* a, const Block* b, const Leap* leaps) noexcept nogil:
    while not dominates(a, b):
        far = leaps[a.index].to
        a = a.idom if dominates(far, b) else far
    return a


cdef inline void note_use(Node* n, Block* block, const Leap* leaps) noexcept nogil:
    known = n.block if n.block != NULL else block
    if not dominates(known, block) and not is_pinned(n):
        known = common_dominator(known, block, leaps)
    n.block = known


cdef void hoist(Node* n, const Block* earliest) noexcept nogil:
    while n.block.loop != NULL and dominates(earliest, n.block.loop.header.idom):
        n.block = n.block.loop.header.idom


cdef Vec[Node*] place(Dag* dag) noexcept nogil:
    cdef uint32_t* earliest = NULL
    cdef uint32_t i, k
    analyze(dag)
    cdef Vec[Node*] order = topological_order(dag)
    if dag.blocks.size == 1:
        for n in order:
            n.block = dag.blocks[0]
        return order
    if dag.loops.size or has_made(dag, Op.READLANE):
        earliest = earliest_blocks(dag, order)
    for n in order:
        n.block = n.block if is_pinned(n) else NULL
    leaps = find_leaps(dag)
    for i in reversed(range(order.size)):
        n = order[i]
        if n.op == Op.PHI:
            for k in range(n.arity):
                note_use(arg(n, k), n.block.preds[k], leaps)
            continue
        if n.block.loop != NULL and not is_pinned(n):
            hoist(n, dag.blocks[earliest[n.id]])
        if n.op == Op.READLANE:  # the lane may be off here
            note_use(arg(n, 0), dag.blocks[earliest[arg(n, 0).id]], leaps)
        for k in range(n.arity):
            note_use(arg(n, k), n.block, leaps)
    return order
