"""Finds isomorphic pairs, or twins, by following uses, as superword-level parallelism does.

Neighbours in a tuple are twins. The twin of any other node is the same operation on the twins of
its operands. The usual algorithm searches the users for it; hash-consing finds it in one look-up.
"""
from gcnback._core.dag.builder cimport find, topological_order
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.node cimport OP_COMMUTES, Block, NodePointer, Op, arg, has_trait, is_pinned

cdef enum:
    MOST_USES = 16


cdef Vec[Pair] find_float_pairs(Dag* dag) noexcept nogil:
    cdef Vec[Pair]* pairs = dag.arena.make[Vec[Pair]]()
    cdef Node** twins = dag.arena.make[NodePointer](dag.node_count)  # A high half's is itself.
    cdef Pair pair
    for n in topological_order(dag):
        if n.bits > 32 or n.arity > 3 or twins[n.id] != NULL or is_pinned(n):
            continue
        if not n.divergent and not is_scalar_partner(n):
            continue
        pair.low = n
        pair.high = neighbour(dag, n) if n.op == Op.EXTRACT else twin_of(dag, twins, &pair)
        if pair.high == NULL or twins[pair.high.id] != NULL or pair.high.uses.size == 0:
            continue
        twins[n.id] = twins[pair.high.id] = pair.high
        if n.bits == 32 and n.op in (Op.FADD, Op.FSUB, Op.FMUL, Op.FMA):
            pairs.push(dag.arena, pair)
    return pairs[0]


cdef bint is_scalar_partner(Node* n) noexcept nogil:
    """A packed instruction can read a pair of SGPRs. But a value that meets both halves of vector
    pairs is better left single, to be read twice; so this takes only those with one user."""
    return n.op == Op.EXTRACT and n.bits == 32 and n.uses.size == 1 and n.uses.first.user.divergent


cdef Node* neighbour(Dag* dag, Node* part) noexcept nogil:
    whole = arg(part, 0)
    if bit_offset(part) % (2 * part.bits) or bit_offset(part) + 2 * part.bits > whole.bits:
        return NULL
    return find(dag, Op.EXTRACT, part.bits, 1, &whole, bit_offset(part) + part.bits)


cdef Node* twin_of(Dag* dag, Node** twins, Pair* pair) noexcept nogil:
    cdef Node* commuted[3]
    cdef bint differs = False
    cdef uint32_t i
    n = pair.low
    for i in range(n.arity):
        operand = arg(n, i)
        pair.lows[i] = operand
        pair.highs[i] = commuted[i] = twins[operand.id] if twins[operand.id] != NULL else operand
        differs |= pair.highs[i] != operand
    if not differs:
        return NULL
    found = find(dag, n.op, n.bits, n.arity, pair.highs, n.imm)
    if found != NULL or not has_trait(n.op, OP_COMMUTES):
        return found
    commuted[0], commuted[1] = commuted[1], commuted[0]
    return find(dag, n.op, n.bits, n.arity, commuted, n.imm)


cdef Node* twin_accumulator(Dag* dag, Node* phi) noexcept nogil:
    cdef uint32_t i
    if phi.bits != 32 or not phi.divergent or phi.uses.size != 1:
        return NULL
    total = phi.uses.first.user
    if total.op != Op.FMA or arg(total, 2) != phi:
        return NULL
    for i in range(2):
        factor = arg(total, i)
        if factor.op == Op.EXTRACT and (high := neighbour(dag, factor)) != NULL:
            if (twin := accumulator_of(high, arg(total, 1 - i), phi.block)) != NULL:
                return twin
    return NULL


cdef Node* accumulator_of(Node* x, const Node* y, const Block* header) noexcept nogil:
    cdef uint32_t seen = 0
    for use in x.uses:
        total = use.user
        if total.op == Op.FMA and arg(total, arg(total, 0) == x) == y and arg(total, 2) != x:
            phi = arg(total, 2)
            if phi.op == Op.PHI and phi.block == header and phi.divergent and phi.uses.size == 1:
                return phi
        seen += 1
        if seen == MOST_USES:
            break
    return NULL
