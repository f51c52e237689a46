"""Placement hoists a node only if all its operands are invariant, so a sum that starts with the one
term that varies keeps every addition in the loop:

    (i * n + row) + lane        becomes     i * n + (row + lane)

This is reassociation by rank (Briggs and Cooper, "Effective partial redundancy elimination", 1994).
A term's rank is the depth of the loop that computes it, and then whether it is divergent, so
uniform terms meet on the scalar unit too. Each new invariant takes a register throughout its loop.
So only a few may be made whose terms all stay live.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.analysis.clone cimport inherit_bits
from gcnback._core.dag.builder cimport binary, replace
from gcnback._core.dag.node cimport Node, Op, arg, derive_from, is_pinned
from gcnback._core.support.arena cimport Vec

cdef enum:
    MOST_TERMS = 6
    SPARE_DWORDS = 8
    DEEPEST_RANK = 100

cdef struct Chain:
    Node* terms[MOST_TERMS]
    uint32_t ranks[MOST_TERMS]
    uint32_t count
    uint32_t cost  # This is the sum of the ranks of its operations.

cdef struct Ranker:
    Dag* dag
    Vec[uint8_t] depths  # For each node id, it is one more than the depth, or 0 if unknown.
    Vec[Node*] stack
    uint32_t spare_dwords


cdef int reassociate(Dag* dag) noexcept nogil:
    cdef uint32_t i
    cdef int count = 0
    if dag.loops.size == 0:
        return 0
    cdef Ranker* ranker = dag.arena.make[Ranker]()
    ranker.dag, ranker.spare_dwords = dag, SPARE_DWORDS
    for i in range(dag.nodes.size):
        if ends_chain(dag.nodes[i]):
            count += regroup(ranker, dag.nodes[i])
    return count


cdef inline bint continues(const Node* n, const Node* user) noexcept nogil:
    """A constant stays last, where it becomes an offset."""
    return n.op == user.op and n.uses.size == 1 and arg(n, 1).op != Op.CONST


cdef inline bint ends_chain(const Node* n) noexcept nogil:
    if n.op not in (Op.ADD, Op.MUL, Op.XOR) or not n.divergent or n.bits not in (32, 64):
        return False
    if n.uses.size == 0 or arg(n, 1).op == Op.CONST:
        return False
    user = n.uses.first.user
    if continues(n, user) and arg(user, 1).op != Op.CONST:
        return False
    return continues(arg(n, 0), n) or continues(arg(n, 1), n)


cdef uint32_t depth_of(Ranker* ranker, Node* value) noexcept nogil:
    """A node stays on the stack until the depths of all its operands are known."""
    cdef uint32_t depth, i
    arena, stack = ranker.dag.arena, &ranker.stack
    ranker.depths.resize(arena, ranker.dag.node_count)
    stack.size = 0
    stack.push(arena, value)
    while ranker.depths[value.id] == 0:
        n, depth = stack.back(), 1
        if is_pinned(n) and n.block.loop != NULL:
            depth += min(n.block.loop.depth, <uint32_t>DEEPEST_RANK)
        for i in range(0 if is_pinned(n) or ranker.depths[n.id] else n.arity):
            depth = max(depth, <uint32_t>ranker.depths[arg(n, i).id])
            if ranker.depths[arg(n, i).id] == 0:
                stack.push(arena, arg(n, i))
        if stack.back() == n:
            ranker.depths[n.id] = ranker.depths[n.id] or depth
            stack.pop()
    return ranker.depths[value.id] - 1


cdef inline uint32_t rank_of(Ranker* ranker, Node* n) noexcept nogil:
    return 2 * depth_of(ranker, n) + n.divergent


cdef inline uint32_t rank_of_both(uint32_t a, uint32_t b) noexcept nogil:
    return max(a, b) | (a | b) & 1


cdef bint collect(Ranker* ranker, Node* n, Chain* chain, uint32_t depth) noexcept nogil:
    """Adds the terms in the order of their ranks. It gives False if there are too many."""
    cdef uint32_t rank, i, k
    chain.cost += rank_of(ranker, n)
    for i in range(2):
        term = arg(n, i)
        if continues(term, n):
            if depth == MOST_TERMS or not collect(ranker, term, chain, depth + 1):
                return False
            continue
        if chain.count == MOST_TERMS:
            return False
        rank, k = rank_of(ranker, term), chain.count
        while k and chain.ranks[k - 1] > rank:
            chain.terms[k], chain.ranks[k] = chain.terms[k - 1], chain.ranks[k - 1]
            k -= 1
        chain.terms[k], chain.ranks[k] = term, rank
        chain.count += 1
    return True


cdef uint32_t sorted_cost(const Chain* chain) noexcept nogil:
    cdef uint32_t rank = chain.ranks[0], cost = 0, i
    for i in range(1, chain.count):
        rank = rank_of_both(rank, chain.ranks[i])
        cost += rank
    return cost


cdef bint takes_new_register(const Chain* chain) noexcept nogil:
    """Whether the invariant terms have a divergent sum, and no divergent one of them dies."""
    cdef uint32_t depth = chain.ranks[chain.count - 1] // 2, i = 0
    cdef bint is_divergent = False
    while chain.ranks[i] // 2 < depth:
        if chain.terms[i].divergent and chain.terms[i].uses.size == 1:
            return False
        is_divergent |= chain.terms[i].divergent
        i += 1
    return i > 1 and is_divergent


cdef bint regroup(Ranker* ranker, Node* end) noexcept nogil:
    cdef Chain chain
    cdef uint32_t i
    dag = ranker.dag
    chain.count = chain.cost = 0
    if not collect(ranker, end, &chain, 0) or sorted_cost(&chain) >= chain.cost:
        return False
    if takes_new_register(&chain):
        if end.bits == 32 or ranker.spare_dwords == 0:  # One instruction adds three dwords.
            return False
        ranker.spare_dwords -= 2
    derive_from(dag, end)
    total = chain.terms[0]
    for i in range(1, chain.count):
        total = binary(dag, end.op, total, chain.terms[i])
    if total.op == end.op and total.uses.size == 0:
        inherit_bits(total, end)
    replace(dag, end, total)
    return True
