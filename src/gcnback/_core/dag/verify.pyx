"""Finds dominators by itself, so that it also checks those of `analyze`."""
from libc.stdint cimport uint32_t
from libc.string cimport strlen

from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.legality cimport is_legal
from gcnback._core.dag.node cimport (
    OP_ROWS, OP_TERMINATOR, Block, BlockPointer, Dag, Node, Op, Phase, Use, arg, has_made,
    has_trait, is_pinned,
)
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport broken

cdef enum State:
    UNSEEN, OPEN, DONE

cdef struct NodeFacts:
    State state
    uint32_t next_operand
    uint32_t rank  # of a pinned node in its block, from 1; 0 if it is in none
    Node* anchor  # the last pinned node that it depends on; itself if it is pinned

cdef struct BlockFacts:
    bint reachable
    uint32_t next_succ
    uint32_t postorder
    Block* idom
    uint32_t first  # its subtree of dominators is numbered from `first`, and holds `size` blocks
    uint32_t size
    uint32_t numbered
    Block* last_succ  # these two find duplicate edges
    Block* last_pred

cdef struct Verifier:
    Dag* dag
    Arena* arena
    NodeFacts* nodes  # by id
    BlockFacts* blocks  # by index
    Vec[Node*] stack


cdef void verify_dag(Dag* dag) noexcept nogil:
    if not dag.blocks.size:
        return
    cdef Verifier* v = dag.arena.make[Verifier]()
    v.dag, v.arena = dag, dag.arena
    v.nodes = dag.arena.make[NodeFacts](dag.node_count)
    v.blocks = dag.arena.make[BlockFacts](dag.blocks.size)
    for i in range(dag.blocks.size):
        check_block(v, dag.blocks[i], dag.blocks[i].index == i, "has a stale index")
    check_block(v, dag.blocks[0], dag.blocks[0].preds.size == 0, "is the entry, but has an edge in")
    for block in dag.blocks:
        check_edges(v, block)
        check_lists(v, block)
    find_dominators(v)
    for block in dag.blocks:
        if dag.analyzed:
            check_block(v, block, facts(v, block).reachable, "is unreachable")
            check_block(
                v, block, block.index == 0 or block.idom == facts(v, block).idom, "has a stale idom"
            )
        for n in block.phis:
            check_pinned(v, n)
        for n in block.body:
            check_pinned(v, n)


cdef void fail(Verifier* v, const char* subject, const char* fault) noexcept nogil:
    cdef const char* message = v.arena.format("bad DAG of @%s: %s %s", v.dag.name, subject, fault)
    broken(message)


cdef const char* name_of(Verifier* v, const Node* n) noexcept nogil:
    return v.arena.format("%%%u:%u = %s", n.id, <uint32_t>n.bits, OP_ROWS[<int>n.op].name)


cdef inline void check(Verifier* v, const Node* n, bint is_true, const char* fault) noexcept nogil:
    if not is_true:
        fail(v, name_of(v, n), fault)


cdef void check_block(Verifier* v, Block* block, bint is_true, const char* fault) noexcept nogil:
    if not is_true:
        fail(v, v.arena.format("b%u", block.index), fault)


cdef inline BlockFacts* facts(Verifier* v, const Block* block) noexcept nogil:
    return &v.blocks[block.index]


cdef bint is_listed(Verifier* v, const Block* block) noexcept nogil:
    return block.index < v.dag.blocks.size and v.dag.blocks[block.index] == block


cdef bint lists_block(Vec[Block*]* blocks, const Block* block) noexcept nogil:
    for other in blocks[0]:
        if other == block:
            return True
    return False


cdef void check_edges(Verifier* v, Block* block) noexcept nogil:
    for pred in block.preds:
        check_block(v, block, is_listed(v, pred), "has a predecessor that was dropped")
        check_block(v, block, facts(v, pred).last_succ != block, "has a predecessor twice")
        check_block(v, block, lists_block(&pred.succs, block), "has a one-sided edge in")
        facts(v, pred).last_succ = block
    for succ in block.succs:
        check_block(v, block, is_listed(v, succ), "has a successor that was dropped")
        check_block(v, block, facts(v, succ).last_pred != block, "has a successor twice")
        check_block(v, block, lists_block(&succ.preds, block), "has a one-sided edge out")
        facts(v, succ).last_pred = block


cdef void check_lists(Verifier* v, Block* block) noexcept nogil:
    cdef Node* last = block.body.last
    cdef uint32_t rank = 0
    check_block(v, block, last != NULL and has_trait(last.op, OP_TERMINATOR), "has no terminator")
    cdef uint32_t succs = 2 if last.op == Op.BRANCH else 1 if last.op == Op.JUMP else 0
    check(v, last, block.succs.size == succs, "has the wrong number of successors")
    for n in block.phis:
        check(v, n, n.op == Op.PHI, "is among the phis")
        check(v, n, n.arity == block.preds.size, "lacks one operand for each predecessor")
        rank += 1
        enter_pinned(v, block, n, rank)
    for n in block.body:
        check(v, n, is_pinned(n) and n.op != Op.PHI, "is in the body of a block")
        check(v, n, n == last or not has_trait(n.op, OP_TERMINATOR), "is not last in its block")
        rank += 1
        enter_pinned(v, block, n, rank)
    check_block(v, block, rank == block.phis.size + block.body.size, "miscounts its nodes")


cdef void enter_pinned(Verifier* v, Block* block, Node* n, uint32_t rank) noexcept nogil:
    check(v, n, n.id < v.dag.node_count, "has an id out of range")
    check(v, n, n.block == block, "names another block than the one that lists it")
    v.nodes[n.id] = NodeFacts(DONE, 0, rank, n)


cdef Vec[Block*] postorder(Verifier* v) noexcept nogil:
    cdef Vec[Block*]* order = v.arena.make[Vec[BlockPointer]]()
    cdef Vec[Block*]* path = v.arena.make[Vec[BlockPointer]]()
    cdef Block* block = v.dag.blocks[0]
    cdef Block* succ
    facts(v, block).reachable = True
    path.push(v.arena, block)
    while path.size:
        block = path.back()
        own = facts(v, block)
        if own.next_succ == block.succs.size:
            own.postorder = order.size
            order.push(v.arena, path.pop())
            continue
        succ = block.succs[own.next_succ]
        own.next_succ += 1
        if not facts(v, succ).reachable:
            facts(v, succ).reachable = True
            path.push(v.arena, succ)
    return order[0]


cdef Block* common_dominator(Verifier* v, Block* a, Block* b) noexcept nogil:
    while a != b:
        if facts(v, a).postorder < facts(v, b).postorder:
            a = facts(v, a).idom
        else:
            b = facts(v, b).idom
    return a


cdef void find_dominators(Verifier* v) noexcept nogil:
    """Cooper, Harvey and Kennedy's iteration, then a numbering of the tree."""
    cdef Vec[Block*] order = postorder(v)
    cdef int last = order.size - 1
    cdef Block* idom
    cdef bint changed = True
    facts(v, order[last]).idom = order[last]
    while changed:
        changed = False
        for i in reversed(range(last)):
            idom = NULL
            for pred in order[i].preds:
                if facts(v, pred).idom != NULL:
                    idom = pred if idom == NULL else common_dominator(v, idom, pred)
            changed |= facts(v, order[i]).idom != idom
            facts(v, order[i]).idom = idom
    for i in range(last + 1):
        own = facts(v, order[i])
        own.size += 1
        if i < last:
            facts(v, own.idom).size += own.size
    for i in reversed(range(last)):
        own = facts(v, order[i])
        parent = facts(v, own.idom)
        own.first = parent.first + 1 + parent.numbered
        parent.numbered += own.size


cdef bint precedes(Verifier* v, const Node* a, const Node* b) noexcept nogil:
    """Whether every path to the pinned node `b` has passed `a`."""
    cdef BlockFacts* above = facts(v, a.block)
    cdef BlockFacts* below = facts(v, b.block)
    if not below.reachable:
        return True
    if above == below:
        return v.nodes[a.id].rank < v.nodes[b.id].rank
    return above.reachable and above.first <= below.first < above.first + above.size


cdef void check_pinned(Verifier* v, Node* n) noexcept nogil:
    cdef Node* place
    check_node(v, n)
    for i in range(n.arity):
        anchor = find_anchor(v, arg(n, i))
        place = n.block.preds[i].body.last if n.op == Op.PHI else n
        if anchor != NULL and not precedes(v, anchor, place):
            fail(v, name_of(v, n), v.arena.format(
                "needs, in operand %u, %s, which does not dominate it", i, name_of(v, anchor)
            ))


cdef void visit(Verifier* v, Node* n) noexcept nogil:
    check(v, n, v.nodes[n.id].state != OPEN, "depends on itself")
    if v.nodes[n.id].state == UNSEEN:
        check(v, n, not is_pinned(n), "is used, but is in no block")
        check_node(v, n)
        v.nodes[n.id].state = OPEN
        v.stack.push(v.arena, n)


cdef Node* find_anchor(Verifier* v, Node* root) noexcept nogil:
    """Checks the pure nodes under `root` on the way."""
    cdef Node* n
    cdef NodeFacts* own
    visit(v, root)
    while v.stack.size:
        n = v.stack.back()
        own = &v.nodes[n.id]
        if own.next_operand < n.arity:
            own.next_operand += 1
            visit(v, arg(n, own.next_operand - 1))
            continue
        for i in range(n.arity):
            own.anchor = later(v, n, own.anchor, v.nodes[arg(n, i).id].anchor)
        own.state = DONE
        v.stack.pop()
    return v.nodes[root.id].anchor


cdef Node* later(Verifier* v, Node* user, Node* a, Node* b) noexcept nogil:
    if a == NULL or a == b or b != NULL and precedes(v, a, b):
        return b
    if b != NULL and not precedes(v, b, a):
        fail(v, name_of(v, user), v.arena.format(
            "needs %s and %s, and neither dominates the other", name_of(v, a), name_of(v, b)
        ))
    return a


cdef void check_node(Verifier* v, Node* n) noexcept nogil:
    check_uses(v, n)
    check_shape(v, n)
    check_widths(v, n)
    check(v, n, has_made(v.dag, n.op), "is missing from dag.made")
    check(v, n, v.dag.phase != Phase.LEGAL or is_legal(v.dag, n), "is not legal")
    check(v, n, not n.known_zero & n.known_one, "has a bit known to be both 0 and 1")
    check(v, n, n.bits == 0 or n.sign_bits <= n.bits, "has more sign bits than bits")
    check(v, n, not n.known_one & ~ones(n.bits), "has known bits past its width")
    if n.op == Op.CONST:
        check(v, n, not (n.imm & n.known_zero or ~n.imm & n.known_one), "has wrong known bits")


cdef void check_uses(Verifier* v, Node* n) noexcept nogil:
    cdef Use* use
    cdef uint32_t count = 0
    for i in range(n.arity):
        use = &n.args[i]
        check(v, n, use.value != NULL and use.value.op != Op.DEAD, "has a dead operand")
        check(v, n, use.value.id < v.dag.node_count, "has an operand from another DAG")
        check(v, n, use.value.bits != 0, "has an operand with no result")
        check(v, n, use.user == n, "has an operand that names another user")
        check(
            v, n,
            use.link[0] == use
            and (use.next.link if use.next != NULL else use.value.uses.tail) == &use.next,
            "is missing from the uses of an operand",
        )
    for use in n.uses:
        count += 1
        check(v, n, use.value == n and use.user.op != Op.DEAD, "lists a use that is gone")
        check(v, n, use.user.args <= use < use.user.args + use.user.arity, "lists a stale use")
    check(v, n, count == n.uses.size, "miscounts its uses")


cdef void check_shape(Verifier* v, Node* n) noexcept nogil:
    """What ops.table says."""
    cdef const char* shape = OP_ROWS[<int>n.op].operands
    cdef char result = OP_ROWS[<int>n.op].result[0]
    cdef uint32_t any_width = 0
    cdef uint32_t bits
    check(v, n, result == 0 or n.bits == (1 if result == c'1' else 32), "has the wrong width")
    if shape[0] == c'*':
        return
    check(v, n, n.arity == strlen(shape), "has the wrong number of operands")
    for i in range(n.arity):
        bits = arg(n, i).bits
        if shape[i] == c'x' and not any_width:
            any_width = bits
        if (
            shape[i] == c'w' and bits != n.bits or shape[i] == c'1' and bits != 1
            or shape[i] == c'i' and bits != 32 or shape[i] == c'x' and bits != any_width
        ):
            fail(v, name_of(v, n), v.arena.format("has %u bits in operand %u", bits, i))


cdef void check_widths(Verifier* v, Node* n) noexcept nogil:
    """What the shapes of ops.table leave open."""
    cdef uint32_t total = 0
    if n.op == Op.CONST:
        check(v, n, 0 < n.bits <= 64 and n.imm <= ones(n.bits), "does not fit its width")
    elif n.op == Op.EXTRACT:
        check(v, n, bit_offset(n) + n.bits <= arg(n, 0).bits, "reaches past its operand")
    elif n.op in (Op.ANYEXT, Op.ZEXT, Op.SEXT, Op.FPEXT):
        check(v, n, n.bits > arg(n, 0).bits, "does not widen")
    elif n.op in (Op.FPTRUNC, Op.TO_BFLOAT):
        check(v, n, n.bits < arg(n, 0).bits, "does not narrow")
    elif n.op == Op.CONCAT:
        for i in range(n.arity):
            total += arg(n, i).bits
        check(v, n, total == n.bits, "is not as wide as its parts")
    elif n.op == Op.PHI:
        for i in range(n.arity):
            check(v, n, arg(n, i).bits == n.bits, "has an operand of another width")
    elif n.op == Op.LOAD:
        check(v, n, 0 < 8 * n.access.size <= n.bits, "is narrower than its access")
    elif n.op == Op.STORE:
        check(v, n, 0 < 8 * n.access.size <= arg(n, 1).bits, "stores more than its value")
    elif n.op == Op.BALLOT:
        check(v, n, n.bits == v.dag.target.wave_size, "is not as wide as the wave")
    elif n.op == Op.FRAME:
        check(v, n, n.imm < v.dag.frame.size, "names no frame object")
    elif n.op == Op.ADDRESS:
        check(v, n, n.imm < v.dag.module.globals.size, "names no global")
    elif n.op == Op.INLINE_ASM:
        check(v, n, n.imm < v.dag.module.assemblies.size, "names no assembly")
        check(v, n, n.arity == v.dag.module.assemblies[n.imm].inputs.size, "lacks its inputs")
    elif n.op == Op.ASM_SCALAR_OUTPUT or n.op == Op.ASM_VECTOR_OUTPUT:
        check(v, n, arg(n, 0).op == Op.INLINE_ASM and arg(n, 0).block == n.block, "is astray")
    elif n.op == Op.CALL or n.op == Op.FUNCTION_ADDRESS:
        check(v, n, n.imm < v.dag.program.functions.size, "names no function")
