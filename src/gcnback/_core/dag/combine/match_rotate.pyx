"""Source languages have no rotate, so programs spell it with two shifts, in one of three ways:

    (x << 5) | (y >> 27)              The constants add up to the width.
    (x << n) | (x >> -n)              With n = 0 this is x | x, so it needs one value, or n != 0.
    ((x << 1) << ~n) | (y >> n)       The shift by one makes n = 0 right for any two values.

Amounts are compared modulo the width, through the masks and extensions that keep them so.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport constant, make3
from gcnback._core.dag.known_bits cimport largest
from gcnback._core.dag.node cimport Op, arg, is_const
from gcnback._core.support.bits cimport is_power_of_two


cdef Node* modulo_width(Node* amount, uint32_t bits) noexcept nogil:
    """Looks through what keeps an amount the same modulo the width, a power of two."""
    cdef uint32_t _
    for _ in range(3):
        if amount.op == Op.AND and arg(amount, 1).known_one & (bits - 1) == bits - 1:
            amount = arg(amount, 0)
        elif amount.op in (Op.ZEXT, Op.EXTRACT) and amount.imm == 0:
            if min(amount.bits, arg(amount, 0).bits) >= 8:
                amount = arg(amount, 0)
    return amount


cdef bint is_negation(Node* a, Node* b, uint32_t bits) noexcept nogil:
    """Whether a is -b, modulo the width."""
    a = modulo_width(a, bits)
    if a.op != Op.SUB or arg(a, 0).op != Op.CONST or arg(a, 0).imm % bits:
        return False
    return modulo_width(arg(a, 1), bits) == modulo_width(b, bits)


cdef bint is_complement(Node* a, Node* b, uint32_t bits) noexcept nogil:
    """Whether a is the width less one less b, modulo the width."""
    a = modulo_width(a, bits)
    if a.op != Op.SUB and a.op != Op.XOR:
        return False
    full, rest = arg(a, a.op == Op.XOR), arg(a, a.op == Op.SUB)
    if full.op != Op.CONST or full.imm % bits != bits - 1:
        return False
    return modulo_width(rest, bits) == modulo_width(b, bits)


cdef inline bint never_zero(const Node* amount, uint32_t bits) noexcept nogil:
    return amount.known_one != 0 and largest(amount) < bits


cdef inline bint is_shift_by_one(const Node* n, Op op) noexcept nogil:
    return n.op == op and is_const(arg(n, 1), 1)


cdef Node* funnel(Dag* dag, Op op, Node* high, Node* low, Node* amount) noexcept nogil:
    return make3(dag, op, high.bits, high, low, amount, 0)


cdef Node* match_shifts(Dag* dag, Node* left, Node* right) noexcept nogil:
    cdef uint32_t bits = left.bits
    high, up, low, down = arg(left, 0), arg(left, 1), arg(right, 0), arg(right, 1)
    if up.op == Op.CONST and down.op == Op.CONST:
        if 0 < down.imm < bits and up.imm + down.imm == bits:
            return funnel(dag, Op.FSHR, high, low, constant(dag, 32, down.imm))
        return NULL
    if not is_power_of_two(bits) or not 8 <= bits <= 256:
        return NULL
    # An amount of zero ORs the two values whole, which is a funnel shift only if they are one.
    if high == low or never_zero(up, bits) or never_zero(down, bits):
        if is_negation(up, down, bits) or is_negation(down, up, bits):
            return funnel(dag, Op.FSHR, high, low, down)
    if is_complement(up, down, bits) or is_complement(down, up, bits):
        if is_shift_by_one(high, Op.SHL):
            return funnel(dag, Op.FSHR, arg(high, 0), low, down)
        if is_shift_by_one(low, Op.LSHR):
            return funnel(dag, Op.FSHL, high, arg(low, 0), up)
    return NULL


cdef Node* match_rotate(Dag* dag, Node* a, Node* b) noexcept nogil:
    if a.op == Op.LSHR:
        a, b = b, a
    return match_shifts(dag, a, b) if a.op == Op.SHL and b.op == Op.LSHR else NULL
