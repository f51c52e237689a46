"""`analyze` finds the order of the blocks, their dominators and the loops.

Dominators come from the iterative algorithm of Cooper, Harvey and Kennedy ("A simple, fast
dominance algorithm", 2001), of which a reducible CFG needs one sweep. Preorder numbers on their
tree then answer `dominates` with two comparisons. Loops are natural loops, found from the inside
out by walking back from the latches.

The order of the blocks matters more than on a CPU: it is the order in which a wave visits them, and
so decides where its lanes reconverge. It is a reverse postorder that keeps each loop, and all that
a branch controls, together.
"""
from gcnback._core.dag.builder cimport erase, pin, remove_arg, replace, undef
from gcnback._core.dag.node cimport BlockPointer, Loop, Op, derive_from, dominates
from gcnback._core.support.arena cimport List, Vec

cdef enum:
    UNREACHED = 0x7FFFFFFF


cdef Block* new_block(Dag* dag) noexcept nogil:
    cdef Block* block = dag.arena.make[Block]()
    block.index, block.position, block.sequence = dag.blocks.size, dag.position, dag.sequence
    dag.blocks.push(dag.arena, block)
    dag.analyzed = False
    return block


cdef void add_edge(Dag* dag, Block* source, Block* to) noexcept nogil:
    source.succs.push(dag.arena, to)
    to.preds.push(dag.arena, source)
    dag.analyzed = False


cdef uint32_t succ_index(Block* block, const Block* succ) noexcept nogil:
    cdef uint32_t index = 0
    while block.succs[index] != succ:
        index += 1
    return index


cdef void remove_pred(Dag* dag, Block* block, uint32_t index) noexcept nogil:
    block.preds[index] = block.preds.back()
    block.preds.size -= 1
    for phi in block.phis:
        remove_arg(dag, phi, index)
    dag.analyzed = False


cdef void remove_edge(Dag* dag, Block* source, Block* to) noexcept nogil:
    cdef uint32_t i
    for i in range(succ_index(source, to) + 1, source.succs.size):
        source.succs[i - 1] = source.succs[i]
    source.succs.size -= 1
    remove_pred(dag, to, pred_index(to, source))


cdef void redirect_edge(Dag* dag, Block* source, Block* old, Block* new) noexcept nogil:
    source.succs[succ_index(source, old)] = new
    remove_pred(dag, old, pred_index(old, source))
    new.preds.push(dag.arena, source)


cdef void drop_successor(Dag* dag, Block* block, Block* succ) noexcept nogil:
    derive_from(dag, block.body.last)
    remove_edge(dag, block, succ)
    erase(dag, block.body.last)
    pin(dag, block, NULL, Op.JUMP if block.succs.size else Op.UNREACHABLE, 0, 0, NULL)


cdef void bypass_pred(Dag* dag, Block* block, uint32_t index) noexcept nogil:
    middle = block.preds[index]
    source = middle.preds[0]
    source.succs[source.succs[0] != middle] = block
    block.preds[index] = source
    middle.preds.size = middle.succs.size = 0
    dag.analyzed = False


cdef Block* split_edge(Dag* dag, Block* source, Block* to) noexcept nogil:
    return split_incoming_edge(dag, to, pred_index(to, source))


cdef Block* split_incoming_edge(Dag* dag, Block* to, uint32_t index) noexcept nogil:
    source, middle = to.preds[index], new_block(dag)
    source.succs[succ_index(source, to)] = middle
    to.preds[index] = middle
    middle.preds.push(dag.arena, source)
    middle.succs.push(dag.arena, to)
    pin(dag, middle, NULL, Op.JUMP, 0, 0, NULL)
    return middle


cdef Block* split_after(Dag* dag, Node* n) noexcept nogil:
    head, tail = n.block, new_block(dag)
    while n.next != NULL:
        moved = n.next
        head.body.remove(moved)
        tail.body.append(moved)
        moved.block = tail
    head.succs, tail.succs = tail.succs, head.succs
    for succ in tail.succs:
        succ.preds[pred_index(succ, head)] = tail
    return tail


cdef void jump(Dag* dag, Block* source, Block* to) noexcept nogil:
    pin(dag, source, NULL, Op.JUMP, 0, 0, NULL)
    add_edge(dag, source, to)


cdef void branch(Dag* dag, Block* source, Node* condition, Block* yes, Block* no) noexcept nogil:
    pin(dag, source, NULL, Op.BRANCH, 0, 1, &condition)
    add_edge(dag, source, yes)
    add_edge(dag, source, no)


cdef struct Visit:
    Block* block
    uint32_t succs_left


cdef Vec[Block*] postorder(Dag* dag) noexcept nogil:
    """Leaves the index of an unreachable block at UNREACHED."""
    cdef Vec[Block*]* order = dag.arena.make[Vec[BlockPointer]]()
    cdef Visit* stack = dag.arena.make[Visit](dag.blocks.size)
    cdef uint32_t depth = 1
    order.reserve(dag.arena, dag.blocks.size)
    for block in dag.blocks:
        block.index = UNREACHED
    dag.blocks[0].index = 0
    stack[0] = Visit(dag.blocks[0], dag.blocks[0].succs.size)
    while depth:
        top = &stack[depth - 1]
        if top.succs_left == 0:
            order.push(dag.arena, top.block)
            depth -= 1
            continue
        top.succs_left -= 1  # The last successor goes first, so the first ends up earliest.
        succ = top.block.succs[top.succs_left]
        if succ.index == UNREACHED:
            succ.index = 0
            stack[depth] = Visit(succ, succ.succs.size)
            depth += 1
    return order[0]


cdef void discard(Dag* dag, List[Node]* nodes) noexcept nogil:
    while nodes.size:
        if nodes.last.uses.size:
            replace(dag, nodes.last, undef(dag, nodes.last.bits))
        else:
            erase(dag, nodes.last)


cdef void drop_unreachable(Dag* dag) noexcept nogil:
    cdef uint32_t i
    for block in dag.blocks:
        if block.index == UNREACHED:
            discard(dag, &block.body)
            discard(dag, &block.phis)
            continue
        for i in reversed(range(block.preds.size)):
            if block.preds[i].index == UNREACHED:
                remove_pred(dag, block, i)


cdef void order_in_reverse_postorder(Dag* dag) noexcept nogil:
    cdef Vec[Block*] order = postorder(dag)
    cdef uint32_t i
    if order.size < dag.blocks.size:
        drop_unreachable(dag)
    dag.blocks.size = order.size
    for i in range(order.size):
        block = order[order.size - 1 - i]
        block.index = i
        block.idom = NULL
        block.loop = NULL
        dag.blocks[i] = block


cdef Block* common_dominator(Block* a, Block* b, uint32_t search) noexcept nogil:
    """Blocks that this search has passed lie under `a`; dom_last marks them for the while."""
    while a != b and b.dom_last != search:
        if a.index > b.index:
            a.dom_last = search
            a = a.idom
        else:
            b.dom_last = search
            b = b.idom
    return a


cdef bint refine_dominators(Dag* dag) noexcept nogil:
    cdef bint changed = False
    cdef Block* idom
    for block in dag.blocks:
        block.dom_last = 0
    for block in dag.blocks:
        idom = NULL
        for pred in block.preds:
            if pred.idom != NULL or pred.index == 0:
                idom = pred if idom == NULL else common_dominator(idom, pred, block.index)
        changed |= idom != block.idom
        block.idom = idom
    return changed


cdef void number_dominator_tree(Dag* dag) noexcept nogil:
    cdef uint32_t* size = dag.arena.make[uint32_t](dag.blocks.size)
    cdef uint32_t i
    for i in reversed(range(1, dag.blocks.size)):
        size[dag.blocks[i].idom.index] += size[i] + 1
    for block in dag.blocks:  # dom_last grows as the children take their ranges.
        block.dom_first = block.idom.dom_last + 1 if block.index else 0
        block.dom_last = block.dom_first
        if block.index:
            block.idom.dom_last += size[block.index] + 1


cdef bint has_irreducible_edge(Dag* dag) noexcept nogil:
    for block in dag.blocks:
        for succ in block.succs:
            if succ.index <= block.index and not dominates(succ, block):
                return True
    return False


cdef void find_dominators(Dag* dag) noexcept nogil:
    """One sweep is exact if every edge that goes back goes to a dominator."""
    refine_dominators(dag)
    number_dominator_tree(dag)
    dag.irreducible = has_irreducible_edge(dag)
    if dag.irreducible:
        while refine_dominators(dag):
            pass
        number_dominator_tree(dag)


cdef void collect_loop(Dag* dag, Block* header, Vec[Block*]* work) noexcept nogil:
    """Walks back from the latches in `work`; inner loops exist already, and are stepped over."""
    cdef Loop* loop = dag.arena.make[Loop]()
    loop.index, loop.header, loop.last, header.loop = dag.loops.size, header, header, loop
    dag.loops.push(dag.arena, loop)
    while work.size:
        block = work.pop()
        if block.loop == NULL:
            block.loop = loop
        else:
            inner = block.loop
            while inner.parent != NULL:
                inner = inner.parent
            if inner == loop:
                continue
            inner.parent, loop.has_children, block = loop, True, inner.header
        for pred in block.preds:
            work.push(dag.arena, pred)


cdef void find_loops(Dag* dag) noexcept nogil:
    cdef Vec[Block*]* work = dag.arena.make[Vec[BlockPointer]]()
    cdef uint32_t i
    dag.loops.size = 0
    for i in reversed(range(dag.blocks.size)):
        header = dag.blocks[i]
        for pred in header.preds:
            if dominates(header, pred):
                work.push(dag.arena, pred)
        if work.size:
            collect_loop(dag, header, work)
    for i in reversed(range(dag.loops.size)):
        loop = dag.loops[i]
        loop.depth = loop.parent.depth + 1 if loop.parent != NULL else 1


cdef Block* region_parent(const Block* block) noexcept nogil:
    cdef Block* parent = block.idom
    cdef Loop* around = block.loop
    if around != NULL and around.header == block:
        around = around.parent
    while parent != NULL and parent.loop != NULL and parent.loop != around:
        if around != NULL and parent.loop.depth < around.depth:
            break  # This happens only where the CFG is irreducible.
        parent = parent.loop.header.idom
    return parent


cdef void order_by_regions(Dag* dag) noexcept nogil:
    """A preorder of the tree of regions, with siblings in reverse postorder."""
    cdef uint32_t count = dag.blocks.size, i
    cdef Block** by_old_index = dag.arena.make[BlockPointer](count)
    cdef uint32_t* parent = dag.arena.make[uint32_t](3 * count)
    cdef uint32_t* size = parent + count
    cdef uint32_t* taken = size + count
    for i in reversed(range(1, count)):
        by_old_index[i] = dag.blocks[i]
        parent[i] = region_parent(dag.blocks[i]).index
        size[parent[i]] += size[i] + 1
    for i in range(1, count):
        block = by_old_index[i]
        block.index = taken[i] = taken[parent[i]] + 1
        taken[parent[i]] += size[i] + 1
        dag.blocks[block.index] = block


cdef void find_loop_ends(Dag* dag) noexcept nogil:
    for block in dag.blocks:
        if block.loop != NULL:
            block.loop.last = block
    for loop in dag.loops:
        if loop.parent != NULL and loop.parent.last.index < loop.last.index:
            loop.parent.last = loop.last


cdef void analyze(Dag* dag) noexcept nogil:
    if dag.analyzed:
        return
    order_in_reverse_postorder(dag)
    if dag.blocks.size == 1:
        dag.blocks[0].dom_first = dag.blocks[0].dom_last = dag.loops.size = 0
        dag.irreducible = False
    else:
        find_dominators(dag)
        find_loops(dag)
        order_by_regions(dag)
        find_loop_ends(dag)
    dag.analyzed = True
