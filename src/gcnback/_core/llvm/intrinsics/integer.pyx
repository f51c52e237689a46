from libc.math cimport ldexp
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport binary, constant, convert, icmp, make2, resize, select
from gcnback._core.dag.node cimport GE, GT, LE, LT, NE, SIGNED, UNORDERED, Dag, Node, Op
from gcnback._core.llvm.build.body.scalars cimport widened
from gcnback._core.llvm.build.state cimport Builder, Type
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.floats cimport float_pattern


cdef Node* all_ones(Dag* dag, uint32_t bits) noexcept nogil:
    return convert(dag, Op.SEXT, bits, constant(dag, min(bits, 64U), ~0ULL))


cdef Node* largest_signed(Dag* dag, uint32_t bits) noexcept nogil:
    if bits == 1:
        return constant(dag, 1, 0)
    return convert(dag, Op.ZEXT, bits, all_ones(dag, bits - 1))


cdef Node* sign_of(Dag* dag, Node* a) noexcept nogil:
    return binary(dag, Op.ASHR, a, constant(dag, 32, a.bits - 1))


cdef Node* is_negative(Dag* dag, Node* a) noexcept nogil:
    return icmp(dag, SIGNED | LT, a, constant(dag, a.bits, 0))


cdef Node* unsigned_overflow(Builder* b, Op op, Node* x, Node* y) noexcept nogil:
    if op == Op.MUL:
        return icmp(b.dag, NE, binary(b.dag, Op.MULHU, x, y), constant(b.dag, x.bits, 0))
    return make2(b.dag, Op.CARRY if op == Op.ADD else Op.BORROW, 1, x, y, 0, 0)


cdef Node* signed_overflow(Builder* b, Op op, Node* x, Node* y) noexcept nogil:
    dag = b.dag
    result = binary(dag, op, x, y)
    if op == Op.MUL:
        return icmp(dag, NE, binary(dag, Op.MULHS, x, y), sign_of(dag, result))
    # The result lies on the wrong side of a.
    moved = icmp(dag, SIGNED | (LT if op == Op.ADD else GT), result, x)
    return binary(dag, Op.XOR, moved, is_negative(dag, y))


cdef Node* three_way(Builder* b, uint32_t sign, uint32_t bits, Node* x, Node* y) noexcept nogil:
    above = convert(b.dag, Op.ZEXT, bits, icmp(b.dag, sign | GT, x, y))
    return select(b.dag, icmp(b.dag, sign | LT, x, y), all_ones(b.dag, bits), above)


cdef Node* funnel_amount(Builder* b, Node* amount) noexcept nogil:
    if amount.bits > 32 and not is_power_of_two(amount.bits):
        amount = binary(b.dag, Op.UREM, amount, constant(b.dag, amount.bits, amount.bits))
    return resize(b.dag, Op.ZEXT, 32, amount)


cdef Node* saturating_shift(Builder* b, Op back, Node* a, Node* amount) noexcept nogil:
    dag = b.dag
    amount = resize(dag, Op.ZEXT, 32, amount)
    shifted = binary(dag, Op.SHL, a, amount)
    if back == Op.LSHR:
        limit = all_ones(dag, a.bits)
    else:
        limit = binary(dag, Op.XOR, sign_of(dag, a), largest_signed(dag, a.bits))
    return select(dag, icmp(dag, NE, binary(dag, back, shifted, amount), a), limit, shifted)


cdef Node* fixed_product(Builder* b, Op extension, bint saturates, Node** args) noexcept nogil:
    cdef uint32_t bits = args[0].bits, wide = 2 * bits
    cdef bint is_signed = extension == Op.SEXT
    dag = b.dag
    x, y = convert(dag, extension, wide, args[0]), convert(dag, extension, wide, args[1])
    product = binary(dag, Op.ASHR if is_signed else Op.LSHR, binary(dag, Op.MUL, x, y), args[2])
    result = resize(dag, extension, bits, product)
    if not saturates:
        return result
    limit = all_ones(dag, bits)
    if is_signed:
        sign = resize(dag, extension, bits, sign_of(dag, product))
        limit = binary(dag, Op.XOR, sign, largest_signed(dag, bits))
    return select(dag, icmp(dag, NE, convert(dag, extension, wide, result), product), limit, result)


cdef Node* compare_with(Dag* dag, uint32_t predicate, Node* a, double bound) noexcept nogil:
    b = constant(dag, a.bits, float_pattern(bound, a.bits))
    return make2(dag, Op.FCMP, 1, a, b, predicate, 0)


cdef Node* saturating_cast(
    Builder* b, Op op, const Type* scalar, uint32_t bits, Node* a
) noexcept nogil:
    """The bounds are powers of two: exact in the float, or else infinite."""
    cdef bint is_signed = op == Op.FPTOSI
    cdef double bound = ldexp(1, bits - is_signed)
    dag = b.dag
    a = widened(b, scalar, a)
    zero = constant(dag, bits, 0)
    most = largest_signed(dag, bits) if is_signed else all_ones(dag, bits)
    result = select(dag, compare_with(dag, GE, a, bound), most, convert(dag, op, bits, a))
    if not is_signed:
        return select(dag, compare_with(dag, UNORDERED | LT, a, 1), zero, result)
    least = binary(dag, Op.XOR, most, all_ones(dag, bits))
    result = select(dag, compare_with(dag, LE, a, -bound), least, result)
    return select(dag, compare_with(dag, UNORDERED, a, 0), zero, result)


cdef Node* clamped_exponent(Builder* b, Node* exponent) noexcept nogil:
    cdef uint32_t bits = exponent.bits
    dag = b.dag
    if bits > 32:
        most = convert(dag, Op.SEXT, bits, constant(dag, 32, 0x7FFFFFFFU))
        least = convert(dag, Op.SEXT, bits, constant(dag, 32, 0x80000000U))
        exponent = binary(dag, Op.SMAX, binary(dag, Op.SMIN, exponent, most), least)
    return resize(dag, Op.SEXT, 32, exponent)
