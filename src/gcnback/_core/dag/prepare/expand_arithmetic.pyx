"""The legalizer may not add blocks, so the operations that take a loop are expanded before it.

Wide division is restoring division, a bit at a time. `frem` is the exact remainder of the
significands, shifted by as much of the exponents' difference as fits in each round. These nodes
float, so they are placed first, and each loop goes in front of the first pinned node that follows.

A division of 64 bits takes five times the instructions of one of 32, and indices mostly fit in 32.
So it gets a branch to the short form, as in LLVM's BypassSlowDivision.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    append_arg, binary, constant, convert, erase, extract, find, icmp, new_phi, pin, replace,
    select, unary,
)
from gcnback._core.dag.cfg cimport add_edge, analyze, branch, jump, new_block, split_after
from gcnback._core.dag.known_bits cimport active_bits, significant_bits
from gcnback._core.dag.node cimport (
    AFN, GE, LT, NE, SIGNED, Block, Node, Op, arg, derive_from, has_made, is_pinned,
)
from gcnback._core.dag.placement cimport place
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones

# A block that repeats, between the two halves of the block that needed it.
cdef struct Repeat:
    Block* body
    Block* after


cdef int expand_arithmetic(Dag* dag) noexcept nogil:
    """Backwards, so that a node's loop goes in before those of its users."""
    cdef Node* user = NULL
    cdef int count = 0
    cdef uint32_t i
    if not has_candidate(dag):
        return 0
    share_quotients(dag)
    cdef Vec[Node*] order = place(dag)
    for i in reversed(range(order.size)):
        n = order[i]
        if is_pinned(n):
            user = n
        elif needs_expansion(dag, n):
            derive_from(dag, n)
            before = user if user.block == n.block and user.op != Op.PHI else n.block.body.last
            if n.bits == 64 and n.op in (Op.UDIV, Op.UREM, Op.SDIV, Op.SREM):
                bypass_long_division(dag, n, before)
            else:
                replace(dag, n, expansion(dag, n, before))
            count += 1
    analyze(dag)
    return count


cdef bint may_be_short(const Dag* dag, const Node* n) noexcept nogil:
    """Of a division. A branch would leave out the inactive lanes that a whole wave computes."""
    x, y = arg(n, 0), arg(n, 1)
    if n.bits != 64 or y.op == Op.CONST or (x.known_one | y.known_one) >> 32:
        return False
    if n.op in (Op.SDIV, Op.SREM) and significant_bits(x) < 32 and significant_bits(y) <= 32:
        return False
    if max(active_bits(x), active_bits(y)) <= 32:
        return False
    return not (has_made(dag, Op.WWM) or has_made(dag, Op.STRICT_WQM))


cdef void share_quotients(Dag* dag) noexcept nogil:
    """A remainder beside its quotient needs no branch of its own."""
    cdef Node* operands[2]
    cdef uint32_t i
    for i in range(dag.nodes.size):
        n = dag.nodes[i]
        if n.op in (Op.UREM, Op.SREM) and may_be_short(dag, n):
            operands[0], operands[1] = arg(n, 0), arg(n, 1)
            quotient = find(dag, Op.UDIV if n.op == Op.UREM else Op.SDIV, 64, 2, operands, 0)
            if quotient != NULL and quotient.uses.size:
                derive_from(dag, n)
                product = binary(dag, Op.MUL, quotient, operands[1])
                replace(dag, n, binary(dag, Op.SUB, operands[0], product))


cdef inline bint needs_expansion(const Dag* dag, const Node* n) noexcept nogil:
    if n.op in (Op.UDIV, Op.UREM, Op.SDIV, Op.SREM):
        return n.bits > 64 or may_be_short(dag, n)
    if n.op in (Op.FPTOSI, Op.FPTOUI):
        return n.bits > 64
    if n.op in (Op.SITOFP, Op.UITOFP):
        return arg(n, 0).bits > 64
    return n.op == Op.FREM and not n.flags & AFN


cdef bint has_candidate(Dag* dag) noexcept nogil:
    cdef bint divides = (
        has_made(dag, Op.UDIV) | has_made(dag, Op.UREM) | has_made(dag, Op.SDIV)
        | has_made(dag, Op.SREM) | has_made(dag, Op.FREM)
    )
    cdef bint converts = (
        has_made(dag, Op.FPTOSI) | has_made(dag, Op.FPTOUI) | has_made(dag, Op.SITOFP)
        | has_made(dag, Op.UITOFP)
    )
    if not (divides or converts):
        return False
    for n in dag.nodes:
        if needs_expansion(dag, n):
            return True
    return False


cdef Node* expansion(Dag* dag, Node* n, Node* before) noexcept nogil:
    x = arg(n, 0)
    if n.op in (Op.FPTOSI, Op.FPTOUI):
        return to_integer(dag, x if x.bits == 64 else convert(dag, Op.FPEXT, 64, x), n.bits)
    if n.op == Op.UITOFP:
        return to_float(dag, x, n.bits)
    if n.op == Op.SITOFP:
        value = to_float(dag, unary(dag, Op.ABS, x), n.bits)
        return select(dag, top_bit(dag, x), unary(dag, Op.FNEG, value), value)
    y, loop = arg(n, 1), open_loop(dag, before)
    if n.op == Op.FREM and n.bits == 16:
        x, y = convert(dag, Op.FPEXT, 32, x), convert(dag, Op.FPEXT, 32, y)
        return convert(dag, Op.FPTRUNC, 16, float_remainder(dag, loop, x, y))
    if n.op == Op.FREM:
        return float_remainder(dag, loop, x, y)
    if n.op in (Op.UDIV, Op.UREM):
        return divide(dag, loop, x, y, n.op == Op.UREM)
    value = divide(dag, loop, unary(dag, Op.ABS, x), unary(dag, Op.ABS, y), n.op == Op.SREM)
    negative = top_bit(dag, x if n.op == Op.SREM else binary(dag, Op.XOR, x, y))
    return negated_if(dag, negative, value)


cdef inline Node* with_constant(Dag* dag, Op op, Node* x, uint64_t value) noexcept nogil:
    return binary(dag, op, x, constant(dag, x.bits, value))


cdef inline Node* compare(Dag* dag, uint32_t predicate, Node* x, uint64_t value) noexcept nogil:
    return icmp(dag, predicate, x, constant(dag, x.bits, value))


cdef inline Node* top_bit(Dag* dag, Node* x) noexcept nogil:
    return extract(dag, x, x.bits - 1, 1)


cdef Node* negated_if(Dag* dag, Node* condition, Node* x) noexcept nogil:
    return select(dag, condition, binary(dag, Op.SUB, constant(dag, x.bits, 0), x), x)


cdef void bypass_long_division(Dag* dag, Node* n, Node* before) noexcept nogil:
    """Operands whose high halves are zero are not negative, so the short form is unsigned."""
    op, x, y, head = n.op, arg(n, 0), arg(n, 1), before.block
    marker = pin(dag, head, before, Op.JUMP, 0, 0, NULL)
    after, short_way, long_way = split_after(dag, marker), new_block(dag), new_block(dag)
    erase(dag, marker)
    high = binary(dag, Op.OR, extract(dag, x, 32, 32), extract(dag, y, 32, 32))
    branch(dag, head, compare(dag, NE, high, 0), long_way, short_way)
    jump(dag, short_way, after)
    jump(dag, long_way, after)
    result = new_phi(dag, after, 64)
    replace(dag, n, result)
    short_op = Op.UDIV if op in (Op.UDIV, Op.SDIV) else Op.UREM
    value = binary(dag, short_op, extract(dag, x, 0, 32), extract(dag, y, 0, 32))
    append_arg(dag, result, convert(dag, Op.ZEXT, 64, value))
    append_arg(dag, result, binary(dag, op, x, y))


# Loops

cdef Repeat open_loop(Dag* dag, Node* before) noexcept nogil:
    head = before.block
    after = split_after(dag, pin(dag, head, before, Op.JUMP, 0, 0, NULL))
    body = new_block(dag)
    add_edge(dag, head, body)
    return Repeat(body, after)


cdef Node* carried(Dag* dag, Repeat loop, Node* first) noexcept nogil:
    """A phi, to which the caller appends its next value."""
    phi = new_phi(dag, loop.body, first.bits)
    append_arg(dag, phi, first)
    return phi


cdef void count_down(Dag* dag, Repeat loop, Node* left, Node* step) noexcept nogil:
    append_arg(dag, left, binary(dag, Op.SUB, left, step))
    branch(dag, loop.body, compare(dag, NE, arg(left, 1), 0), loop.body, loop.after)


cdef Node* doubled_plus(Dag* dag, Node* x, Node* bit) noexcept nogil:
    return binary(dag, Op.OR, binary(dag, Op.ADD, x, x), convert(dag, Op.ZEXT, x.bits, bit))


cdef Node* divide(Dag* dag, Repeat loop, Node* x, Node* y, bint remainder) noexcept nogil:
    """A bit at a time; the quotient's bits come in below as the dividend's leave above."""
    bits, rest = carried(dag, loop, x), carried(dag, loop, constant(dag, x.bits, 0))
    trial = doubled_plus(dag, rest, top_bit(dag, bits))  # never more than the bits that have left
    fits = icmp(dag, GE, trial, y)
    append_arg(dag, rest, select(dag, fits, binary(dag, Op.SUB, trial, y), trial))
    append_arg(dag, bits, doubled_plus(dag, bits, fits))
    count_down(dag, loop, carried(dag, loop, constant(dag, 32, x.bits)), constant(dag, 32, 1))
    return arg(rest if remainder else bits, 1)


# Floats, of 32 or 64 bits

cdef inline uint32_t fraction_bits(const Node* x) noexcept nogil:
    return 23 if x.bits == 32 else 52


cdef inline uint32_t unit_exponent(const Node* x) noexcept nogil:
    """The exponent field at which the significand is the value."""
    return 150 if x.bits == 32 else 1075


cdef Node* exponent(Dag* dag, Node* x) noexcept nogil:
    """The field, but 1 for a denormal."""
    field = extract(dag, x, fraction_bits(x), x.bits - 1 - fraction_bits(x))
    return with_constant(dag, Op.UMAX, convert(dag, Op.ZEXT, 32, field), 1)


cdef Node* magnitude(Dag* dag, Node* x) noexcept nogil:
    return with_constant(dag, Op.AND, x, ones(x.bits - 1))


cdef Node* significand(Dag* dag, Node* x) noexcept nogil:
    cdef uint64_t implied = 1ULL << fraction_bits(x)
    fraction = with_constant(dag, Op.AND, x, implied - 1)
    is_normal = compare(dag, GE, magnitude(dag, x), implied)
    return select(dag, is_normal, with_constant(dag, Op.OR, fraction, implied), fraction)


cdef Node* float_remainder(Dag* dag, Repeat loop, Node* x, Node* y) noexcept nogil:
    """Exact: on the significands, by as many bits of the exponents' difference as fit at a time."""
    cdef uint64_t infinity = ones(x.bits - 1) - ones(fraction_bits(x))
    rest = carried(dag, loop, significand(dag, x))
    left = carried(dag, loop, binary(dag, Op.USUBSAT, exponent(dag, x), exponent(dag, y)))
    step = with_constant(dag, Op.UMIN, left, x.bits - 1 - fraction_bits(x))
    scaled = binary(dag, Op.SHL, rest, step)
    append_arg(dag, rest, binary(dag, Op.UREM, scaled, significand(dag, y)))
    count_down(dag, loop, left, step)

    scale = with_constant(dag, Op.SUB, exponent(dag, y), unit_exponent(y))
    value = binary(dag, Op.LDEXP, unary(dag, Op.UITOFP, arg(rest, 1)), scale)
    is_smaller = icmp(dag, LT, magnitude(dag, x), magnitude(dag, y))
    value = select(dag, is_smaller, x, binary(dag, Op.COPYSIGN, value, x))
    is_zero_or_nan = compare(dag, GE, with_constant(dag, Op.SUB, magnitude(dag, y), 1), infinity)
    is_invalid = binary(dag, Op.OR, is_zero_or_nan, compare(dag, GE, magnitude(dag, x), infinity))
    return select(dag, is_invalid, constant(dag, x.bits, ones(x.bits - 1)), value)


cdef Node* to_integer(Dag* dag, Node* x, uint32_t bits) noexcept nogil:
    up = with_constant(dag, Op.SUB, exponent(dag, x), unit_exponent(x))
    is_whole = compare(dag, SIGNED | GE, up, 0)
    large = binary(dag, Op.SHL, convert(dag, Op.ZEXT, bits, significand(dag, x)), up)
    small = convert(dag, Op.SEXT, bits, convert(dag, Op.FPTOSI, 64, x))
    return select(dag, is_whole, negated_if(dag, top_bit(dag, x), large), small)


cdef Node* to_float(Dag* dag, Node* x, uint32_t bits) noexcept nogil:
    """The top 64 bits decide the rounding, once any below them are kept as one sticky bit."""
    cdef uint32_t below = x.bits - 64
    if bits == 16:
        return convert(dag, Op.FPTRUNC, 16, to_float(dag, x, 32))
    zeros = with_constant(dag, Op.UMIN, extract(dag, unary(dag, Op.CTLZ, x), 0, 32), below)
    x = binary(dag, Op.SHL, x, zeros)
    sticky = convert(dag, Op.ZEXT, 64, compare(dag, NE, extract(dag, x, 0, below), 0))
    top = convert(dag, Op.UITOFP, bits, binary(dag, Op.OR, extract(dag, x, below, 64), sticky))
    return binary(dag, Op.LDEXP, top, binary(dag, Op.SUB, constant(dag, 32, below), zeros))
