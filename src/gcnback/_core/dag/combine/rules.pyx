"""The guards and the builders that the rule files call, and the matcher that they become."""
from gcnback._core.dag.floats cimport is_fma_fast
from gcnback._core.dag.immediates cimport bit_offset, predicate_of
from gcnback._core.dag.rounding cimport always_flushes
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
include "combine_rules.pxi"


cdef Node* rewrite(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    return apply_rules(dag, n, rule_name)


cdef void revisit_for_late_rules(Dag* dag) noexcept nogil:
    for n in dag.nodes:
        # A mask may have become needless by a change further down, for which nothing queues it.
        if has_late_rule(n) or n.op == Op.AND and n.bits == 32:
            revisit(dag, n)


# For widths.rules

cdef Node* match_packed_rotate(Dag* dag, Node* low, Node* high) noexcept nogil:
    half = constant(dag, 32, 16)
    raised = binary(dag, Op.SHL, convert(dag, Op.ANYEXT, 32, high), half)
    return match_rotate(dag, raised, binary(dag, Op.LSHR, low, half))


cdef Node* widened_extract(Dag* dag, Node* part, uint32_t bits) noexcept nogil:
    """The same extract, taken wider, if its source reaches that far."""
    if bit_offset(part) % 32 == 0 and bit_offset(part) + bits <= arg(part, 0).bits:
        return extract(dag, arg(part, 0), bit_offset(part), bits)
    return NULL


# For arithmetic.rules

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


cdef inline bint is_slow_product(const Dag* dag, const Node* n) noexcept nogil:
    """The processors with v_fmac_f64 have wide multipliers that run at full rate."""
    return n.divergent and not has_opcode(dag.target, Opcode.V_FMAC_F64)


cdef bint suits_mad(const Dag* dag, const Node* total, const Node* addend) noexcept nogil:
    """Not a sum that an address may take apart, into a scalar base and offsets."""
    if dag.phase != Phase.STRUCTURED or not total.divergent or active_bits(total) <= 32:
        return False
    if addend.op == Op.CONST:
        return False
    if arg(total, 0).divergent and arg(total, 1).divergent:
        return True
    return total.uses.size == 0 or total.uses.first.user.op != Op.PTR_ADD


cdef bint has_lane_number(Dag* dag, Node* every_lane) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = every_lane, constant(dag, 32, 0)
    args[1] = find(dag, Op.MBCNT_LO, 32, 2, args, 0)
    return args[1] != NULL and find(dag, Op.MBCNT_HI, 32, 2, args, 0) != NULL


# For bitwise.rules

cdef inline bint is_late(const Dag* dag) noexcept nogil:
    """The hardware's own operations would hide their parts from the other rules if formed early."""
    return dag.phase == Phase.LEGAL


# For conditions.rules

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
        possible = possible_outcomes(arg(n, 0), arg(n, 1), predicate_of(n))
    if possible & predicate_of(n) == 0 or possible & ~predicate_of(n) == 0:
        return constant(dag, 1, possible & predicate_of(n) != 0)
    return NULL


cdef bint may_move_bound(const Node* total, const Node* bound, uint32_t predicate) noexcept nogil:
    """Whether `x + a` against `b` is `x` against `b - a`."""
    addend = arg(total, 1)
    if predicate & SIGNED:
        return never_wraps_signed(total) and min(addend.sign_bits, bound.sign_bits) > 1
    return never_wraps_unsigned(total) and addend.imm <= bound.imm


cdef Node* moved_bit(Dag* dag, Node* bit, uint64_t source, uint64_t target) noexcept nogil:
    cdef int distance = <int>trailing_zeros(target) - <int>trailing_zeros(source)
    amount = constant(dag, 32, distance if distance > 0 else -distance)
    return binary(dag, Op.SHL if distance > 0 else Op.LSHR, bit, amount)


cdef inline bint is_equality(uint64_t predicate) noexcept nogil:
    return predicate == EQ or predicate == NE


cdef inline bint fit_unsigned(const Node* a, const Node* b) noexcept nogil:
    return max(active_bits(a), active_bits(b)) <= 32


cdef inline bint fit_signed(const Node* a, const Node* b) noexcept nogil:
    return max(significant_bits(a), significant_bits(b)) <= 32


cdef bint is_plain_bound(const Node* x, const Node* limit) noexcept nogil:
    """A bound would have to quiet any other x first, and may choose either of two zeros."""
    cdef double size = float_value(limit.imm & ones(limit.bits - 1), limit.bits)
    return size >= 2.0 ** -14 and is_quiet(x)


# For floats.rules

cdef inline bint hides_denormals(uint64_t addend) noexcept nogil:
    return float_value(addend & ones(31), 32) >= 2.0 ** -100


cdef inline bint may_skip(const Dag* dag, const Node* x) noexcept nogil:
    """Whether an operation that does nothing to x but quiet it may be dropped. LLVM allows that,
    but from legalization on, its users count on `is_quiet` and have no canonicalize."""
    return not is_late(dag) or is_quiet(x)


cdef inline bint has_packed_halves(const Dag* dag) noexcept nogil:
    return has_opcode(dag.target, Opcode.V_PK_FMA_F16)


cdef inline bint may_fuse(const Dag* dag, const Node* total, const Node* product) noexcept nogil:
    """Only once the CFG is final: until then a product may still gain users, or leave a loop."""
    if not total.flags & product.flags & CONTRACT or dag.phase == Phase.OPTIMIZING:
        return False
    return is_fma_fast(dag.target, total.bits)


cdef inline bint has_fast_fma(const Dag* dag) noexcept nogil:
    return has_opcode(dag.target, Opcode.V_FMAC_F32)


cdef inline bint is_moderate(uint64_t single) noexcept nogil:
    return 2.0 ** -64 <= float_value(single & ones(31), 32) <= 2.0 ** 64


cdef bint has_mirror(Dag* dag, Node* product) noexcept nogil:
    """Whether the product with the opposite constant is computed anyway, and neither is fused."""
    cdef Node* args[2]
    if product.flags & CONTRACT:
        return False
    if dag.kernel.attributes.flushes_f32 and has_opcode(dag.target, Opcode.V_MAD_F32):
        return False
    args[0] = arg(product, 0)
    args[1] = constant(dag, product.bits, arg(product, 1).imm ^ sign_bit(product.bits))
    mirror = find(dag, Op.FMUL, product.bits, 2, args, 0)
    return mirror != NULL and mirror.uses.size != 0 and not mirror.flags & CONTRACT


cdef inline bint keeps_denormals(const Dag* dag, uint32_t bits) noexcept nogil:
    return not (
        dag.kernel.attributes.flushes_f32 if bits == 32 else dag.kernel.attributes.flushes_f16_f64
    )


cdef bint has_exact_inverse(uint64_t pattern, uint32_t bits) noexcept nogil:
    """A power of two of moderate size."""
    cdef double value = float_value(pattern & ones(bits - 1), bits)
    return f64_bits(value) & ones(52) == 0 and 1.0 / 16384 <= value <= 16384


cdef bint has_normal_inverse(uint64_t pattern, uint32_t bits) noexcept nogil:
    cdef double value = float_value(pattern & ones(bits - 1), bits)
    cdef double limit = 16384 if bits == 16 else 1e37
    return 1 / limit <= value <= limit


cdef Node* scaled_inverse_root(Dag* dag, Node* x) noexcept nogil:
    """The instruction takes denormals for zero."""
    if dag.kernel != NULL and dag.module.is_read and always_flushes(dag):
        return unary(dag, Op.RSQ, x)
    zero = constant(dag, 32, 0)
    is_tiny = make2(dag, Op.FCMP, 1, x, constant(dag, 32, float_pattern(2.0 ** -126, 32)), LT, 0)
    x = binary(dag, Op.LDEXP, x, select(dag, is_tiny, constant(dag, 32, 32), zero))
    back = select(dag, is_tiny, constant(dag, 32, 16), zero)
    return binary(dag, Op.LDEXP, unary(dag, Op.RSQ, x), back)
