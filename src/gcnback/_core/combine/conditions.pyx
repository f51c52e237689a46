include "combine_conditions.pxi"


cdef uint32_t possible_outcomes(const Node* a, const Node* b, uint32_t predicate) noexcept nogil:
    """Of LT, EQ and GT, those that the known bits leave open."""
    cdef uint64_t flip = sign_bit(a.bits) if predicate & SIGNED else 0
    cdef uint64_t a_least = (a.known_one & ~flip) | (a.known_zero & flip)
    cdef uint64_t b_least = (b.known_one & ~flip) | (b.known_zero & flip)
    cdef uint64_t a_most = a_least | largest(a) & ~a.known_one
    cdef uint64_t b_most = b_least | largest(b) & ~b.known_one
    cdef bint differ = (a.known_one & b.known_zero | a.known_zero & b.known_one) != 0
    return (LT if a_least < b_most else 0) | (0 if differ else EQ) | (GT if a_most > b_least else 0)


cdef Node* decided_compare(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t possible = ORDERED
    if arg(n, 0) == arg(n, 1):
        possible = EQ
    elif arg(n, 0).bits <= 64:
        possible = possible_outcomes(arg(n, 0), arg(n, 1), n.imm)
    if possible & n.imm == 0 or possible & ~n.imm == 0:
        return constant(dag, 1, possible & n.imm != 0)
    return NULL


cdef inline bint is_equality(uint64_t predicate) noexcept nogil:
    return predicate == EQ or predicate == NE


cdef inline bint fit_unsigned(const Node* a, const Node* b) noexcept nogil:
    return max(active_bits(a), active_bits(b)) <= 32


cdef inline bint fit_signed(const Node* a, const Node* b) noexcept nogil:
    return max(significant_bits(a), significant_bits(b)) <= 32


cdef Node* rewrite_conditions(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)
