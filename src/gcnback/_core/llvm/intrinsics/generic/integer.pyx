from libc.math cimport ldexp
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    binary, constant, convert, extract, icmp, make2, make3, resize, select, unary,
)
from gcnback._core.dag.floats cimport compare_with
from gcnback._core.dag.node cimport GE, GT, LE, LT, NE, SIGNED, UNORDERED, Dag, Node, Op
from gcnback._core.llvm.build.body.memory cimport fat_offset, with_fat_offset
from gcnback._core.llvm.build.body.scalars cimport widened
from gcnback._core.llvm.build.state cimport Builder, Call, is_pointer
from gcnback._core.llvm.build.types cimport count_parts
from gcnback._core.llvm.intrinsics.elementwise cimport element_bits
from gcnback._core.llvm.intrinsics.signatures cimport check_range, lacks_type, refuse_overload
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.target.abi.kernel cimport Space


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


cdef Node* swap_bytes(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    if args[0].bits % 16:
        lacks_type(b, call, call.overloaded)
    return unary(b.dag, Op.BSWAP, args[0])


cdef Node* plain_shift(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    return binary(b.dag, <Op>op, args[0], resize(b.dag, Op.ZEXT, 32, args[1]))


cdef Node* carryless_product(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    cdef uint32_t bit
    dag, product = b.dag, constant(b.dag, args[0].bits, 0)
    count_parts(b, product.bits)
    for bit in range(product.bits):
        shifted = binary(dag, Op.SHL, args[0], constant(dag, 32, bit))
        mask = convert(dag, Op.SEXT, product.bits, extract(dag, args[1], bit, 1))
        product = binary(dag, Op.XOR, product, binary(dag, Op.AND, shifted, mask))
    return product


cdef Node* funnel_shift(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    amount = args[2]
    if amount.bits > 32 and not is_power_of_two(amount.bits):
        amount = binary(b.dag, Op.UREM, amount, constant(b.dag, amount.bits, amount.bits))
    amount = resize(b.dag, Op.ZEXT, 32, amount)
    return make3(b.dag, <Op>op, args[0].bits, args[0], args[1], amount, 0)


cdef Node* three_way(Builder* b, int sign, const Call* call, Node** args) noexcept nogil:
    cdef uint32_t bits = element_bits(call)
    if bits == 1:
        lacks_type(b, call, call.result)
    x, y = args[0], args[1]
    above = convert(b.dag, Op.ZEXT, bits, icmp(b.dag, sign | GT, x, y))
    is_below = icmp(b.dag, sign | LT, x, y)
    return select(b.dag, is_below, all_ones(b.dag, bits), above)


cdef Node* mask_pointer(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    """It is an addition, so that the pointer keeps its provenance."""
    if call.overloaded.scalar.space == Space.BUFFER_FAT and args[1].bits == 32:
        offset = binary(b.dag, Op.AND, fat_offset(b, args[0]), args[1])
        return with_fat_offset(b, args[0], offset)
    if is_pointer(call.overloaded) and args[0].bits > 64:
        refuse_overload(b, call, call.overloaded)
    if not is_pointer(call.overloaded) or args[0].bits != args[1].bits:
        lacks_type(b, call, call.overloaded)
    change = binary(b.dag, Op.SUB, binary(b.dag, Op.AND, args[0], args[1]), args[0])
    return binary(b.dag, Op.PTR_ADD, args[0], change)


# Overflow


cdef Node* wrapped(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    return binary(b.dag, <Op>op, args[0], args[1])


cdef Node* unsigned_overflow(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    x, y = args[0], args[1]
    if op == Op.MUL:
        high = binary(b.dag, Op.MULHU, x, y)
        return icmp(b.dag, NE, high, constant(b.dag, x.bits, 0))
    return make2(b.dag, Op.CARRY if op == Op.ADD else Op.BORROW, 1, x, y, 0, 0)


cdef Node* signed_overflow(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    dag, x, y = b.dag, args[0], args[1]
    result = binary(dag, <Op>op, x, y)
    if op == Op.MUL:
        high = binary(dag, Op.MULHS, x, y)
        return icmp(dag, NE, high, sign_of(dag, result))
    # The result lies on the wrong side of x.
    moved = icmp(dag, SIGNED | (LT if op == Op.ADD else GT), result, x)
    return binary(dag, Op.XOR, moved, is_negative(dag, y))


# Saturation


cdef Node* saturating_shift(Builder* b, int back, const Call* call, Node** args) noexcept nogil:
    dag, x = b.dag, args[0]
    amount = resize(dag, Op.ZEXT, 32, args[1])
    shifted = binary(dag, Op.SHL, x, amount)
    if back == Op.LSHR:
        limit = all_ones(dag, x.bits)
    else:
        sign = sign_of(dag, x)
        limit = binary(dag, Op.XOR, sign, largest_signed(dag, x.bits))
    return select(dag, icmp(dag, NE, binary(dag, <Op>back, shifted, amount), x), limit, shifted)


cdef Node* wide_product(Builder* b, Op extension, const Call* call, Node** args) noexcept nogil:
    """Gives the exact product in twice the width, without its surplus bits of fraction."""
    cdef bint is_signed = extension == Op.SEXT
    check_range(b, call, 2, args[0].bits - is_signed)
    x = convert(b.dag, extension, 2 * args[0].bits, args[0])
    y = convert(b.dag, extension, 2 * args[0].bits, args[1])
    return binary(b.dag, Op.ASHR if is_signed else Op.LSHR, binary(b.dag, Op.MUL, x, y), args[2])


cdef Node* fixed_product(Builder* b, int extension, const Call* call, Node** args) noexcept nogil:
    return extract(b.dag, wide_product(b, <Op>extension, call, args), 0, args[0].bits)


cdef Node* saturating_product(
    Builder* b, int extension, const Call* call, Node** args
) noexcept nogil:
    return saturated(b.dag, extension, wide_product(b, <Op>extension, call, args))


cdef Node* wide_quotient(Builder* b, Op extension, const Call* call, Node** args) noexcept nogil:
    """Gives it in twice the width. As in LLVM, it is rounded down."""
    cdef bint is_signed = extension == Op.SEXT
    check_range(b, call, 2, args[0].bits - is_signed)
    dag = b.dag
    x = binary(dag, Op.SHL, convert(dag, extension, 2 * args[0].bits, args[0]), args[2])
    y = convert(dag, extension, x.bits, args[1])
    if not is_signed:
        return binary(dag, Op.UDIV, x, y)
    quotient = binary(dag, Op.SDIV, x, y)
    is_inexact = icmp(dag, NE, binary(dag, Op.MUL, quotient, y), x)
    is_too_high = binary(dag, Op.AND, is_inexact, is_negative(dag, binary(dag, Op.XOR, x, y)))
    return binary(dag, Op.SUB, quotient, convert(dag, Op.ZEXT, x.bits, is_too_high))


cdef Node* fixed_quotient(Builder* b, int extension, const Call* call, Node** args) noexcept nogil:
    return extract(b.dag, wide_quotient(b, <Op>extension, call, args), 0, args[0].bits)


cdef Node* saturating_quotient(
    Builder* b, int extension, const Call* call, Node** args
) noexcept nogil:
    return saturated(b.dag, extension, wide_quotient(b, <Op>extension, call, args))


cdef Node* saturated(Dag* dag, int extension, Node* wide) noexcept nogil:
    """Gives it in half the width."""
    cdef uint32_t bits = wide.bits // 2
    result = extract(dag, wide, 0, bits)
    limit = all_ones(dag, bits)
    if extension == Op.SEXT:
        sign = extract(dag, sign_of(dag, wide), 0, bits)
        limit = binary(dag, Op.XOR, sign, largest_signed(dag, bits))
    is_lost = icmp(dag, NE, convert(dag, <Op>extension, wide.bits, result), wide)
    return select(dag, is_lost, limit, result)


cdef Node* saturating_cast(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    """The bounds are powers of two: exact in the float, or else infinite."""
    cdef uint32_t bits = element_bits(call)
    cdef bint is_signed = op == Op.FPTOSI
    cdef double bound = ldexp(1, bits - is_signed)
    dag = b.dag
    x = widened(b, call.overloaded.scalar, args[0])
    zero = constant(dag, bits, 0)
    most = largest_signed(dag, bits) if is_signed else all_ones(dag, bits)
    is_large = compare_with(dag, x, GE, bound)
    result = select(dag, is_large, most, convert(dag, <Op>op, bits, x))
    if not is_signed:
        return select(dag, compare_with(dag, x, UNORDERED | LT, 1), zero, result)
    least = binary(dag, Op.XOR, most, all_ones(dag, bits))
    result = select(dag, compare_with(dag, x, LE, -bound), least, result)
    return select(dag, compare_with(dag, x, UNORDERED, 0), zero, result)
