from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, uint32_t

from gcnback._core.dag.builder cimport (
    binary, constant, convert, extract, make, make2, resize, select, unary,
)
from gcnback._core.dag.exponentials cimport base_10_exponential, base_10_logarithm
from gcnback._core.dag.floats cimport compare_with, float_like, is_fma_fast
from gcnback._core.dag.node cimport EQ, LT, NE, Dag, Node, Op
from gcnback._core.llvm.build.body.scalars cimport (
    compute, compute2, kept_in_place, narrowed, rounded, widened,
)
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.intrinsics.elementwise cimport element_bits
from gcnback._core.llvm.intrinsics.signatures cimport operand, refuse_overload
from gcnback._core.support.bits cimport sign_bit, signed_value


cdef inline Node* wide_operand(Builder* b, const Call* call, Node** args) noexcept nogil:
    return widened(b, call.overloaded.scalar, args[0])


cdef inline Node* narrow_result(Builder* b, const Call* call, Node* result) noexcept nogil:
    return narrowed(b, call.overloaded.scalar, result)


# Parts of a float


cdef Node* round_to_integer(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    x = wide_operand(b, call, args)
    whole = rounded(b, <Op>op, x.bits, 1, &x, 0)
    return convert(b.dag, Op.FPTOSI, element_bits(call), whole)


cdef Node* round_to_even(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    """Unlike rint, it ignores the rounding mode."""
    x = wide_operand(b, call, args)
    return narrow_result(b, call, make(b.dag, Op.FRINT, x.bits, 1, &x, 0, call.flags))


cdef Node* change_format(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    return rounded(b, <Op>op, element_bits(call), 1, args, 0)


cdef Node* float_class(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    return make2(b.dag, Op.FCLASS, 1, wide_operand(b, call, args), args[1], 0, 0)


cdef Node* fractional_part(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    dag, x = b.dag, wide_operand(b, call, args)
    rest = binary(dag, Op.FSUB, x, unary(dag, Op.FTRUNC, x))
    is_infinite = compare_with(dag, unary(dag, Op.FABS, x), EQ, INFINITY)
    rest = binary(dag, Op.COPYSIGN, select(dag, is_infinite, float_like(dag, x, 0), rest), x)
    return narrow_result(b, call, rest)


cdef Node* without_flags(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    return narrow_result(b, call, unary(b.dag, <Op>op, wide_operand(b, call, args)))


cdef Node* product_plus(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    cdef Node* terms[2]
    type = call.result.scalar
    if is_fma_fast(b.dag.target, type.bits):
        return compute(b, Op.FMA, type, 3, args, call.flags)
    terms[0], terms[1] = compute(b, Op.FMUL, type, 2, args, call.flags), args[2]
    return compute(b, Op.FADD, type, 2, terms, call.flags)


cdef Node* exponent_of(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    cdef uint32_t bits = call.result.widths[call.result.parts - 1]
    exponent = convert(b.dag, Op.FREXP_EXP, 32, wide_operand(b, call, args))
    return resize(b.dag, Op.SEXT, bits, exponent)


cdef Node* clamped_exponent(Dag* dag, Node* exponent) noexcept nogil:
    """Gives it in 32 bits."""
    cdef uint32_t bits = exponent.bits
    if bits > 32:
        most = convert(dag, Op.SEXT, bits, constant(dag, 32, INT32_MAX))
        least = convert(dag, Op.SEXT, bits, constant(dag, 32, sign_bit(32)))
        exponent = binary(dag, Op.SMAX, binary(dag, Op.SMIN, exponent, most), least)
    return resize(dag, Op.SEXT, 32, exponent)


cdef Node* times_power_of_two(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    exponent = clamped_exponent(b.dag, args[1])
    return compute2(b, Op.LDEXP, call.overloaded.scalar, args[0], exponent, call.flags)


# Elementary functions


cdef Node* sine_of(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    return compute(b, Op.FSIN, call.overloaded.scalar, 1, args, call.flags)


cdef Node* at_least_single(Builder* b, const Call* call, Node* x) noexcept nogil:
    scalar, x = call.overloaded.scalar, kept_in_place(b, x)
    return convert(b.dag, Op.FPEXT, 32, x) if scalar == b.half else widened(b, scalar, x)


cdef Node* as_single(Builder* b, const Call* call, Node* x) noexcept nogil:
    if x.bits == 64:
        refuse_overload(b, call, b.f64)
    return at_least_single(b, call, x)


cdef Node* from_single(Builder* b, const Call* call, Node* x) noexcept nogil:
    scalar, x = call.overloaded.scalar, kept_in_place(b, x)
    return rounded(b, Op.FPTRUNC, 16, 1, &x, 0) if scalar == b.half else narrowed(b, scalar, x)


cdef Node* power_of_ten(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    x = as_single(b, call, args[0])
    return from_single(b, call, base_10_exponential(b.dag, x))


cdef Node* common_logarithm(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    x = as_single(b, call, args[0])
    return from_single(b, call, base_10_logarithm(b.dag, x))


cdef Node* compare_floats(Dag* dag, Node* a, uint32_t predicate, Node* b) noexcept nogil:
    return make2(dag, Op.FCMP, 1, a, b, predicate, 0)


cdef Node* is_finite(Dag* dag, Node* x) noexcept nogil:
    return compare_with(dag, unary(dag, Op.FABS, x), LT, INFINITY)


cdef Node* signed_power(Dag* dag, Node* x, Node* y, Node* is_odd) noexcept nogil:
    magnitude = unary(dag, Op.FABS, x)
    result = unary(dag, Op.FEXP2, binary(dag, Op.FMUL, y, unary(dag, Op.FLOG2, magnitude)))
    is_one = binary(dag, Op.OR, compare_with(dag, y, EQ, 0), compare_with(dag, magnitude, EQ, 1))
    result = select(dag, is_one, float_like(dag, x, 1), result)
    return select(dag, is_odd, binary(dag, Op.COPYSIGN, result, x), result)


cdef Node* constant_power(Dag* dag, Node* x, int n, int flags) noexcept nogil:
    cdef uint32_t left = -n if n < 0 else n
    one = float_like(dag, x, 1)
    result = one
    while left:
        if left & 1:
            result = x if result == one else make2(dag, Op.FMUL, x.bits, result, x, 0, flags)
        x = make2(dag, Op.FMUL, x.bits, x, x, 0, flags)
        left >>= 1
    return make2(dag, Op.FDIV, x.bits, one, result, 0, flags) if n < 0 else result


cdef Node* float_power(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    dag = b.dag
    x = as_single(b, call, args[0])
    y = as_single(b, call, args[1])
    half = binary(dag, Op.FMUL, y, float_like(dag, y, 0.5))
    is_whole = compare_floats(dag, unary(dag, Op.FTRUNC, y), EQ, y)
    is_odd = compare_floats(dag, unary(dag, Op.FTRUNC, half), NE, half)
    result = signed_power(dag, x, y, binary(dag, Op.AND, is_whole, is_odd))
    is_bounded = is_finite(dag, x)
    needs_whole = binary(dag, Op.AND, compare_with(dag, x, LT, 0), is_bounded)
    otherwise = select(dag, needs_whole, float_like(dag, x, NAN), result)
    return from_single(b, call, select(dag, is_whole, result, otherwise))


cdef Node* integer_power(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    """A constant exponent is multiplied out, which works for doubles too."""
    cdef bint is_constant = operand(call, 1).op == Op.CONST
    dag = b.dag
    x = at_least_single(b, call, args[0]) if is_constant else as_single(b, call, args[0])
    n = clamped_exponent(dag, args[1])
    if is_constant:
        return from_single(b, call, constant_power(dag, x, signed_value(n.imm, 32), call.flags))
    y = convert(dag, Op.SITOFP, 32, n)
    return from_single(b, call, signed_power(dag, x, y, extract(dag, n, 0, 1)))
