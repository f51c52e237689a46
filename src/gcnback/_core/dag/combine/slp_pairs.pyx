"""Neighbours in a tuple are mates. The mate of any other node is the same operation on the mates of
its operands, which hash-consing finds at once.
"""
from gcnback._core.dag.builder cimport find, topological_order
from gcnback._core.dag.node cimport OP_COMMUTES, NodePointer, Op, arg, has_trait, is_pinned


cdef Vec[Pair] find_float_pairs(Dag* dag) noexcept nogil:
    cdef Vec[Pair]* pairs = dag.arena.make[Vec[Pair]]()
    cdef Node** mates = dag.arena.make[NodePointer](dag.node_count)  # a high half's is itself
    cdef Pair pair
    for n in topological_order(dag):
        if not n.divergent or n.bits > 32 or n.arity > 3 or mates[n.id] != NULL or is_pinned(n):
            continue
        pair.low = n
        pair.high = neighbour(dag, n) if n.op == Op.EXTRACT else counterpart(dag, mates, &pair)
        if pair.high == NULL or mates[pair.high.id] != NULL or pair.high.uses.size == 0:
            continue
        mates[n.id] = mates[pair.high.id] = pair.high
        if n.bits == 32 and n.op in (Op.FADD, Op.FSUB, Op.FMUL, Op.FMA):
            pairs.push(dag.arena, pair)
    return pairs[0]


cdef Node* neighbour(Dag* dag, Node* part) noexcept nogil:
    whole = arg(part, 0)
    if part.imm % (2 * part.bits) or part.imm + 2 * part.bits > whole.bits:
        return NULL
    return find(dag, Op.EXTRACT, part.bits, 1, &whole, part.imm + part.bits)


cdef Node* counterpart(Dag* dag, Node** mates, Pair* pair) noexcept nogil:
    cdef Node* commuted[3]
    cdef bint differs = False
    cdef uint32_t i
    n = pair.low
    for i in range(n.arity):
        operand = arg(n, i)
        pair.lows[i] = operand
        pair.highs[i] = commuted[i] = mates[operand.id] if mates[operand.id] != NULL else operand
        differs |= pair.highs[i] != operand
    if not differs:
        return NULL
    found = find(dag, n.op, n.bits, n.arity, pair.highs, n.imm)
    if found != NULL or not has_trait(n.op, OP_COMMUTES):
        return found
    commuted[0], commuted[1] = commuted[1], commuted[0]
    return find(dag, n.op, n.bits, n.arity, commuted, n.imm)
