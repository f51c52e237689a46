"""Pure nodes float, so each needs a block before it can become an instruction.

This is Click's global code motion ("Global code motion / global value numbering", 1995). A node may
go anywhere between its earliest block, which is that of its deepest operand, and its latest, which
is the common dominator of its uses. It goes as late as it can, and then out of each loop in which
it is invariant. That one rule both sinks code into branches and hoists it from loops.

A GPU adds one constraint. A node that sinks into a divergent branch is not computed in the lanes
that are off, so what a readlane reads stays in its earliest block.

Sinking ignores registers: the sum of many loads would sink to its use, and leave all of them live.
So before selection, `raise_reductions` takes such nodes back to their operands' block.
"""
from libc.string cimport strstr

from gcnback._core.dag.builder cimport topological_order
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.immediates cimport PERMLANE_FETCHES_INACTIVE
from gcnback._core.dag.node cimport OP_CONVERGENT, Op, arg, dominates, has_trait, is_pinned

# Both are in dwords.
cdef enum:
    MANY_LOADED = 24
    LEAST_SAVING = 3


cdef bint reads_inactive_lanes(const Dag* dag, const Use* use) noexcept nogil:
    n = use.user
    if n.op in (Op.READLANE, Op.PERMLANE64):
        return use == &n.args[0]
    if n.op in (Op.PERMLANE16, Op.PERMLANEX16, Op.PERMLANE_VAR):
        return n.imm & PERMLANE_FETCHES_INACTIVE and use == &n.args[1]
    if n.op == Op.PERMLANE_SWAP:
        return n.imm & PERMLANE_FETCHES_INACTIVE
    return n.op == Op.INLINE_ASM and may_cross_lanes(dag.module.assemblies.items[n.imm].text)


cdef bint may_cross_lanes(const char* assembly) noexcept nogil:
    """It takes a readlane, a permlane or a change of exec to see a lane that is off."""
    return (
        strstr(assembly, "lane") != NULL or strstr(assembly, "exec") != NULL
        or strstr(assembly, "LANE") != NULL or strstr(assembly, "EXEC") != NULL
    )


cdef uint32_t* earliest_blocks(Dag* dag, Vec[Node*] order) noexcept nogil:
    """Returns indices. The operands' blocks all dominate a node, so the last is the deepest."""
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


cdef inline Leap leap_through(const Leap* leaps, Block* parent) noexcept nogil:
    first = &leaps[parent.index]
    second = &leaps[first.to.index]
    if first.length and first.length == second.length:
        return Leap(second.to, 2 * first.length + 1)
    return Leap(parent, 1)


cdef Leap* find_leaps(Dag* dag) noexcept nogil:
    cdef Leap* leaps = dag.arena.make[Leap](dag.blocks.size)
    leaps[0].to = dag.blocks[0]
    for block in dag.blocks.items[1:dag.blocks.size]:
        leaps[block.index] = leap_through(leaps, block.idom)
    return leaps


cdef Leap* find_hoisting_leaps(Dag* dag) noexcept nogil:
    """In this forest, a block's parent is the dominator just outside its loop."""
    cdef Leap* leaps = dag.arena.make[Leap](dag.blocks.size)
    for block in dag.blocks:
        if block.loop == NULL:
            leaps[block.index].to = block
        else:
            leaps[block.index] = leap_through(leaps, block.loop.header.idom)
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


cdef void hoist(Node* n, const Block* earliest, const Leap* leaps) noexcept nogil:
    while n.block.loop != NULL and dominates(earliest, n.block.loop.header.idom):
        far = leaps[n.block.index].to
        n.block = far if dominates(earliest, far) else n.block.loop.header.idom


cdef Vec[Node*] place(Dag* dag) noexcept nogil:
    cdef uint32_t* earliest = NULL
    cdef Leap* hoisting_leaps = NULL
    cdef uint32_t i, k
    analyze(dag)
    cdef Vec[Node*] order = topological_order(dag)
    if dag.blocks.size == 1:
        for n in order:
            n.block = dag.blocks[0]
        return order
    if dag.loops.size:
        hoisting_leaps = find_hoisting_leaps(dag)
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
            hoist(n, dag.blocks[earliest[n.id]], hoisting_leaps)
        for k in range(n.arity if has_trait(n.op, OP_CONVERGENT) else 0):
            if reads_inactive_lanes(dag, &n.args[k]):
                earliest = earliest_blocks(dag, order) if earliest == NULL else earliest
                note_use(arg(n, k), dag.blocks[earliest[arg(n, k).id]], leaps)
        for k in range(n.arity):
            note_use(arg(n, k), n.block, leaps)
    return order


# Reductions

cdef inline uint32_t vector_dwords(const Node* n) noexcept nogil:
    return (n.bits + 31) // 32 if n.divergent else 0


cdef bint* find_laden_blocks(Dag* dag) noexcept nogil:
    """Gives NULL if there is none."""
    cdef bint* is_laden = NULL
    cdef uint32_t dwords
    for block in dag.blocks:
        dwords = 0
        for n in block.body:
            dwords += vector_dwords(n)
        if dwords > MANY_LOADED and block.succs.size:
            is_laden = dag.arena.make[bint](dag.blocks.size) if is_laden == NULL else is_laden
            is_laden[block.index] = True
    return is_laden


cdef void raise_reductions(Dag* dag, Vec[Node*] order) noexcept nogil:
    """Each value of a block has as much weight as it takes registers, and shares it out among its
    users. A node that has sunk goes back if it has gathered more weight than it takes itself."""
    cdef bint* is_laden = find_laden_blocks(dag) if dag.blocks.size > 1 else NULL
    if is_laden == NULL:
        return
    cdef uint32_t* earliest = earliest_blocks(dag, order)
    cdef float* weights = dag.arena.make[float](dag.node_count)
    cdef uint32_t i, k
    for n in order:
        home = dag.blocks[earliest[n.id]]
        if not is_laden[home.index] or n.block.loop != home.loop:
            continue
        if n.block == home:
            weights[n.id] = vector_dwords(n)
            continue
        for k in range(n.arity):
            if earliest[arg(n, k).id] == home.index:
                weights[n.id] += weights[arg(n, k).id] / arg(n, k).uses.size
        if weights[n.id] >= vector_dwords(n) + LEAST_SAVING:
            n.block = home
    for i in reversed(range(order.size)):
        n = order[i]
        for k in range(0 if is_pinned(n) else n.arity):
            if not dominates(arg(n, k).block, n.block):
                arg(n, k).block = n.block
