from libc.stdint cimport uint32_t

from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.graph cimport topological_order
from gcnback._core.dag.node cimport Block, BlockPointer, Op, arg, dominates, is_pinned


cdef Block** earliest_blocks(Dag* dag, Vec[Node*] order) noexcept nogil:
    """The operands' blocks all dominate the node, so the latest of them is the deepest."""
    cdef Block** earliest = dag.arena.make[BlockPointer](dag.node_count)
    cdef uint32_t i
    for n in order:
        if is_pinned(n):
            continue
        deepest = dag.blocks[0]
        for i in range(n.arity):
            operand = arg(n, i)
            block = operand.block if is_pinned(operand) else earliest[operand.id]
            if block.index > deepest.index:
                deepest = block
        earliest[n.id] = deepest
        n.block = NULL
    return earliest


# A dominator further up, spaced as in a skew-binary number: any climb takes log n leaps.
cdef struct Leap:
    Block* to
    uint32_t length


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


cdef void note_use(Node* n, Block* block, const Leap* leaps) noexcept nogil:
    if is_pinned(n):
        return
    if n.block == NULL:
        n.block = block
    while not dominates(n.block, block):
        far = leaps[n.block.index].to
        n.block = n.block.idom if dominates(far, block) else far


cdef void hoist(Node* n, const Block* earliest) noexcept nogil:
    while n.block.loop != NULL and dominates(earliest, n.block.loop.header.idom):
        n.block = n.block.loop.header.idom


cdef Vec[Node*] place(Dag* dag) noexcept nogil:
    cdef uint32_t i, k
    analyze(dag)
    cdef Vec[Node*] order = topological_order(dag)
    if dag.blocks.size == 1:
        for n in order:
            n.block = dag.blocks[0]
        return order
    earliest, leaps = earliest_blocks(dag, order), find_leaps(dag)
    for i in reversed(range(order.size)):
        n = order[i]
        if not is_pinned(n):
            hoist(n, earliest[n.id])
        elif n.op == Op.READLANE and not is_pinned(arg(n, 0)):
            note_use(arg(n, 0), earliest[arg(n, 0).id], leaps)  # the lane may be off here
        for k in range(n.arity):
            note_use(arg(n, k), n.block.preds[k] if n.op == Op.PHI else n.block, leaps)
    return order
