"""A promise that an index is small or aligned makes 32-bit offsets and cheap divisions possible.

LLVM keeps each assumption, and asks at every query whether it holds at that place. A pure node has
no place, and its known bits hold wherever it is computed. So only the assumptions that every lane
is sure to reach are taken, which is where front ends put those about arguments and inputs.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport enqueue, erase
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.immediates cimport predicate_of
from gcnback._core.dag.known_bits cimport is_nonnegative, largest
from gcnback._core.dag.node cimport (
    EQ, GT, LT, OP_CONVERGENT, OP_EFFECT, ORDERED, SIGNED, Block, Node, Op, arg, has_made,
    has_trait, is_const, swapped_predicate,
)
from gcnback._core.support.bits cimport bit_length, ones, sign_bit

cdef enum:
    DEEPEST_CONDITION = 4


cdef int apply_assumptions(Dag* dag) noexcept nogil:
    cdef uint32_t farthest = 0  # No edge from an earlier block goes beyond this one.
    cdef int count = 0
    if not has_made(dag, Op.ASSUME):
        return 0
    cdef bint is_reached = not has_made(dag, Op.WWM) and not has_made(dag, Op.STRICT_WQM)
    analyze(dag)
    for block in dag.blocks:
        is_reached &= block.loop == NULL and not dag.irreducible
        count += take_assumptions(dag, block, farthest == block.index, &is_reached)
        is_reached &= block.succs.size != 0
        for succ in block.succs:
            farthest = max(farthest, succ.index)
    return count


cdef int take_assumptions(
    Dag* dag, Block* block, bint is_on_every_path, bint* is_reached
) noexcept nogil:
    cdef int count = 0
    following = block.body.first
    while (n := following) != NULL:
        following = n.next
        if n.op == Op.ASSUME:
            if is_on_every_path and is_reached[0]:
                learn(dag, arg(n, 0), True, 0)
            erase(dag, n)
            count += 1
        elif may_end_lanes(n):
            is_reached[0] = False
    return count


cdef inline bint may_end_lanes(const Node* n) noexcept nogil:
    if n.op in (Op.BARRIER, Op.WAVE_BARRIER, Op.SCHEDULE_HINT):
        return False
    return n.op == Op.TRAP or has_trait(n.op, OP_EFFECT) and has_trait(n.op, OP_CONVERGENT)


cdef void learn(Dag* dag, Node* condition, bint truth, uint32_t depth) noexcept nogil:
    cdef uint32_t predicate
    if depth == DEEPEST_CONDITION:
        return
    if condition.op == (Op.AND if truth else Op.OR):
        learn(dag, arg(condition, 0), truth, depth + 1)
        learn(dag, arg(condition, 1), truth, depth + 1)
    elif condition.op == Op.XOR and is_const(arg(condition, 1), 1):
        learn(dag, arg(condition, 0), not truth, depth + 1)
    elif condition.op == Op.ICMP and arg(condition, 0).bits <= 64:
        predicate = predicate_of(condition) if truth else predicate_of(condition) ^ ORDERED
        learn_order(dag, arg(condition, 0), predicate, arg(condition, 1))
        learn_order(dag, arg(condition, 1), swapped_predicate(predicate), arg(condition, 0))
    add_bits(dag, condition, not truth, truth)


cdef void learn_order(Dag* dag, Node* x, uint32_t predicate, const Node* y) noexcept nogil:
    if predicate & ORDERED == EQ:
        add_bits(dag, x, y.known_zero, y.known_one)
        if x.op == Op.AND:
            mask = arg(x, 1).known_one
            add_bits(dag, arg(x, 0), y.known_zero & mask, y.known_one & mask)
    elif predicate & SIGNED and not predicate & LT:
        if is_nonnegative(y) or is_const(y, ones(y.bits)) and not predicate & EQ:
            add_bits(dag, x, sign_bit(x.bits), 0)
    elif not predicate & GT and largest(y) and (is_nonnegative(x) or not predicate & SIGNED):
        add_bits(dag, x, ~ones(bit_length(largest(y) - (predicate & EQ == 0))), 0)


cdef void add_bits(Dag* dag, Node* n, uint64_t zero, uint64_t one) noexcept nogil:
    """What an extension has, its operand has too. A contradiction is passed over."""
    zero, one = zero & ones(n.bits), one & ones(n.bits)
    if zero & n.known_one or one & n.known_zero or not (zero & ~n.known_zero | one & ~n.known_one):
        return
    n.known_zero, n.known_one = n.known_zero | zero, n.known_one | one
    enqueue(dag, n)
    for use in n.uses:
        enqueue(dag, use.user)
    if n.op in (Op.ZEXT, Op.SEXT) and arg(n, 0).op not in (Op.ZEXT, Op.SEXT):
        add_bits(dag, arg(n, 0), zero, one)
