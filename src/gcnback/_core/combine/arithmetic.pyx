include "combine_arithmetic.pxi"


cdef inline bint never_wraps_signed(const Node* n) noexcept nogil:
    """Of an add."""
    return n.flags & NSW or min(arg(n, 0).sign_bits, arg(n, 1).sign_bits) > 1


cdef Node* regrouped(Dag* dag, Node* total, Node* inner, Node* y) noexcept nogil:
    """(x + c) + y with the constant last, or NULL if that would cost the promise not to wrap,
    without which no constant could leave an index that is extended."""
    x, c = arg(inner, 0), arg(inner, 1)
    cdef uint32_t flags = NSW if never_wraps_signed(total) and never_wraps_signed(inner) else 0
    if y.op == Op.CONST:
        flags = flags if min(c.sign_bits, y.sign_bits) > 1 else 0
        return make2(dag, Op.ADD, x.bits, x, binary(dag, Op.ADD, c, y), 0, flags)
    if not (is_nonnegative(c) and (is_nonnegative(x) or is_nonnegative(y))):
        if total.flags & NSW and total.bits == 32:
            return NULL
        flags = 0
    return make2(dag, Op.ADD, x.bits, make2(dag, Op.ADD, x.bits, x, y, 0, flags), c, 0, flags)


cdef inline bint never_wraps_unsigned(const Node* n) noexcept nogil:
    return n.flags & NUW or cannot_carry(arg(n, 0), arg(n, 1))


cdef bint suits_mad(const Dag* dag, const Node* total, const Node* addend) noexcept nogil:
    """Not a sum that an address may take apart, into a scalar base and offsets."""
    if dag.phase != Phase.STRUCTURED or not total.divergent or active_bits(total) <= 32:
        return False
    if addend.op == Op.CONST:
        return False
    if arg(total, 0).divergent and arg(total, 1).divergent:
        return True
    return total.uses.size == 0 or total.uses.first.user.op != Op.PTR_ADD


cdef Node* rewrite_arithmetic(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
