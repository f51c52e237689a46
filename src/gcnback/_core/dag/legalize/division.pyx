"""The hardware has no integer division.

A constant divisor becomes a multiplication by its reciprocal (Granlund and Montgomery, "Division by
Invariant Integers using Multiplication", 1994). Known bits often allow a smaller multiplier,
and for a narrow dividend one that suits the 24-bit instructions, which are four times as fast.

Any other starts from the float reciprocal, scaled to be never too large. Newton's steps in integers
bring it within 2 of 2**bits / y, and two conditional corrections make the result exact.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, icmp, make3, select, unary,
)
from gcnback._core.dag.known_bits cimport active_bits, largest, significant_bits
from gcnback._core.dag.node cimport GE, Op
from gcnback._core.support.bits cimport (
    bit_length, f32_bits, is_power_of_two, ones, sign_bit, trailing_zeros,
)

# A float reciprocal is off by at most 5 parts in 2**24 once its operand and its product have been
# rounded. Scaling it by this keeps every estimate below the truth, so corrections go one way.
cdef extern from *:
    const float JUST_BELOW_ONE "(1.0f - 8.0f / 16777216.0f)"

cdef enum:
    FAST_FACTOR_BITS = 24
    FLOAT_DIVIDEND_BITS = 20  # up to here a float estimate of the quotient is at most one short

cdef struct Reciprocal:
    uint64_t multiplier  # 2**(bits + shift) / divisor, rounded up, less any bit above the width
    uint64_t excess  # of multiplier * divisor over that power


cdef Reciprocal reciprocal(uint64_t divisor, uint32_t power) noexcept nogil:
    cdef uint64_t quotient = 0, remainder = 1
    cdef uint32_t _
    cdef bint goes
    for _ in range(power):
        goes = remainder >= divisor - remainder
        quotient = 2 * quotient + goes
        remainder = 2 * remainder - (divisor if goes else 0)
    return Reciprocal(quotient + 1, divisor - remainder)


cdef inline Node* by(Dag* dag, Op op, Node* x, uint64_t value) noexcept nogil:
    cdef bint is_shift = op == Op.LSHR or op == Op.ASHR
    return binary(dag, op, x, constant(dag, 32 if is_shift else x.bits, value))


cdef uint32_t short_power(uint64_t most, uint64_t divisor, uint32_t product_bits) noexcept nogil:
    """The power of two whose reciprocal is exact for dividends of a size up to `most`, with fast
    factors and a product of so many bits. It is 0 if there is none."""
    cdef uint32_t power
    cdef uint64_t multiplier
    for power in range(1, product_bits):
        multiplier = (1ULL << power) // divisor + 1
        if max(most, multiplier) >> FAST_FACTOR_BITS - 1 or most * multiplier >> product_bits:
            break
        if (multiplier * divisor - (1ULL << power)) * most < 1ULL << power:
            return power
    return 0


cdef inline Node* scaled_down(
    Dag* dag, Op shift, Node* x, uint64_t divisor, uint32_t power
) noexcept nogil:
    return by(dag, shift, by(dag, Op.MUL, x, (1ULL << power) // divisor + 1), power)


cdef Node* quotient_by_constant(Dag* dag, Node* x, uint64_t divisor) noexcept nogil:
    """Multiplying by a reciprocal is exact if its excess, times the dividend, stays below one."""
    cdef uint32_t bits = x.bits, length = bit_length(divisor), shift
    cdef Reciprocal r
    if divisor == 0 or is_power_of_two(divisor):
        return by(dag, Op.LSHR, x, trailing_zeros(divisor) % bits)
    if bits == 32 and x.divergent and (shift := short_power(largest(x), divisor, 32)):
        return scaled_down(dag, Op.LSHR, x, divisor, shift)
    for shift in range(length):
        r = reciprocal(divisor, bits + shift)
        if bit_length(r.excess - 1) + active_bits(x) <= bits + shift:
            return by(dag, Op.LSHR, by(dag, Op.MULHU, x, r.multiplier), shift)
    if divisor % 2 == 0:  # Dividing by its power of two first makes room.
        shift = trailing_zeros(divisor)
        return quotient_by_constant(dag, by(dag, Op.LSHR, x, shift), divisor >> shift)
    # The multiplier needs one bit more than there is: add x for it, halving to avoid a carry.
    part = by(dag, Op.MULHU, x, reciprocal(divisor, bits + length).multiplier)
    half = by(dag, Op.LSHR, binary(dag, Op.SUB, x, part), 1)
    return by(dag, Op.LSHR, binary(dag, Op.ADD, half, part), length - 1)


cdef Node* signed_quotient(Dag* dag, Node* x, uint64_t divisor) noexcept nogil:
    """The divisor is positive."""
    cdef uint32_t bits = x.bits, shift = 0
    if divisor <= 1:
        return x
    if is_power_of_two(divisor):
        shift = trailing_zeros(divisor)
        bias = by(dag, Op.LSHR, by(dag, Op.ASHR, x, bits - 1), bits - shift)
        return by(dag, Op.ASHR, binary(dag, Op.ADD, x, bias), shift)
    cdef uint32_t size = significant_bits(x), power
    if bits == 32 and x.divergent and (power := short_power(1ULL << size - 1, divisor, 31)):
        product = scaled_down(dag, Op.ASHR, x, divisor, power)
        return binary(dag, Op.ADD, product, by(dag, Op.LSHR, x, bits - 1))
    while bit_length(reciprocal(divisor, bits + shift).excess - 1) + size > bits + shift + 1:
        shift += 1
    multiplier = reciprocal(divisor, bits + shift).multiplier
    product = by(dag, Op.MULHS, x, multiplier)
    if multiplier & sign_bit(bits):
        product = binary(dag, Op.ADD, product, x)
    return binary(dag, Op.ADD, by(dag, Op.ASHR, product, shift), by(dag, Op.LSHR, x, bits - 1))


cdef Node* divide_signed_by_constant(Dag* dag, Node* x, Node* y) noexcept nogil:
    if not y.imm & sign_bit(y.bits):
        return signed_quotient(dag, x, y.imm)
    quotient = signed_quotient(dag, x, (0 - y.imm) & ones(y.bits))
    return binary(dag, Op.SUB, constant(dag, x.bits, 0), quotient)


cdef inline Node* number(Dag* dag, float value) noexcept nogil:
    return constant(dag, 32, f32_bits(value))


cdef Node* float_reciprocal(Dag* dag, Node* y, float scale) noexcept nogil:
    value = convert(dag, Op.UITOFP, 32, extract(dag, y, 0, 32))
    if y.bits == 64:
        high = convert(dag, Op.UITOFP, 32, extract(dag, y, 32, 32))
        value = make3(dag, Op.FMA, 32, high, number(dag, 2.0 ** 32), value, 0)
    return binary(dag, Op.FMUL, unary(dag, Op.RCP, value), number(dag, scale * JUST_BELOW_ONE))


cdef Node* integer_reciprocal(Dag* dag, Node* y) noexcept nogil:
    """2**bits / y, short by less than 2. Each of Newton's steps doubles the estimate's 20 bits."""
    cdef uint32_t _
    estimate = float_reciprocal(dag, y, 2.0 ** y.bits)
    if y.bits == 32:
        z = convert(dag, Op.FPTOUI, 32, estimate)
    else:
        high = unary(dag, Op.FTRUNC, binary(dag, Op.FMUL, estimate, number(dag, 2.0 ** -32)))
        low = make3(dag, Op.FMA, 32, high, number(dag, -2.0 ** 32), estimate, 0)
        z = concat(dag, convert(dag, Op.FPTOUI, 32, low), convert(dag, Op.FPTOUI, 32, high))
    negated = binary(dag, Op.SUB, constant(dag, y.bits, 0), y)
    for _ in range(y.bits // 32):
        z = binary(dag, Op.ADD, z, binary(dag, Op.MULHU, z, binary(dag, Op.MUL, negated, z)))
    return z


cdef Node* divide_unsigned(Dag* dag, Node* x, Node* y, bint wants_remainder) noexcept nogil:
    cdef uint32_t corrections = 2, _
    if x.bits == 64 and max(active_bits(x), active_bits(y)) <= 32:
        x, y = extract(dag, x, 0, 32), extract(dag, y, 0, 32)
        return convert(dag, Op.ZEXT, 64, divide_unsigned(dag, x, y, wants_remainder))
    if y.op == Op.CONST:
        quotient, corrections = quotient_by_constant(dag, x, y.imm), 0
    elif x.bits == 32 and active_bits(x) <= FLOAT_DIVIDEND_BITS:
        estimate = binary(dag, Op.FMUL, convert(dag, Op.UITOFP, 32, x), float_reciprocal(dag, y, 1))
        quotient, corrections = convert(dag, Op.FPTOUI, 32, estimate), 1
    else:
        quotient = binary(dag, Op.MULHU, x, integer_reciprocal(dag, y))
    remainder = binary(dag, Op.SUB, x, binary(dag, Op.MUL, quotient, y))
    for _ in range(corrections):
        is_short = icmp(dag, GE, remainder, y)
        no_more = constant(dag, x.bits, 0)
        quotient = make3(dag, Op.ADDC, x.bits, quotient, no_more, is_short, 0)
        less = binary(dag, Op.SUB, remainder, y)
        if x.bits == 32:  # Where it wraps round it is the greater, so this needs no condition.
            remainder = binary(dag, Op.UMIN, remainder, less)
        else:
            remainder = select(dag, is_short, less, remainder)
    return remainder if wants_remainder else quotient
