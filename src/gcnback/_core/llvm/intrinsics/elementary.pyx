from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    binary, constant, convert, extract, make2, make3, select, unary,
)
from gcnback._core.dag.floats cimport holds, like
from gcnback._core.dag.node cimport EQ, GT, LT, NE, Dag, Node, Op
from gcnback._core.support.floats cimport float_pattern


cdef Node* compare(Dag* dag, Node* a, uint32_t predicate, Node* b) noexcept nogil:
    return make2(dag, Op.FCMP, 1, a, b, predicate, 0)


cdef Node* is_finite(Dag* dag, Node* x) noexcept nogil:
    return holds(dag, unary(dag, Op.FABS, x), LT, INFINITY)


cdef Node* lost_in_product(Dag* dag, Node* x, double factor, Node* product) noexcept nogil:
    """By rounding the product, and by rounding the factor."""
    error = make3(dag, Op.FMA, 32, x, like(dag, x, factor), unary(dag, Op.FNEG, product), 0)
    return make3(dag, Op.FMA, 32, x, like(dag, x, factor - <float>factor), error, 0)


cdef Node* power_of_ten(Dag* dag, Node* x) noexcept nogil:
    cdef double log2_of_ten = 3.321928094887362
    product = binary(dag, Op.FMUL, x, like(dag, x, log2_of_ten))
    whole = unary(dag, Op.FRINT, product)
    rest = binary(dag, Op.FSUB, product, whole)
    rest = binary(dag, Op.FADD, rest, lost_in_product(dag, x, log2_of_ten, product))
    exponent = convert(dag, Op.FPTOSI, 32, whole)
    result = binary(dag, Op.LDEXP, unary(dag, Op.EXP2_APPROX, rest), exponent)
    result = select(dag, holds(dag, x, LT, -46), like(dag, x, 0), result)
    return select(dag, holds(dag, x, GT, 39), like(dag, x, INFINITY), result)


cdef Node* common_logarithm(Dag* dag, Node* x) noexcept nogil:
    cdef double log10_of_two = 0.3010299956639812
    binary_log = unary(dag, Op.FLOG2, x)
    product = binary(dag, Op.FMUL, binary_log, like(dag, x, log10_of_two))
    result = binary(dag, Op.FADD, product, lost_in_product(dag, binary_log, log10_of_two, product))
    return select(dag, is_finite(dag, binary_log), result, binary_log)


cdef Node* signed_power(Dag* dag, Node* x, Node* y, Node* is_odd) noexcept nogil:
    magnitude = unary(dag, Op.FABS, x)
    result = unary(dag, Op.FEXP2, binary(dag, Op.FMUL, y, unary(dag, Op.FLOG2, magnitude)))
    is_one = binary(dag, Op.OR, holds(dag, y, EQ, 0), holds(dag, magnitude, EQ, 1))
    result = select(dag, is_one, like(dag, x, 1), result)
    return select(dag, is_odd, binary(dag, Op.COPYSIGN, result, x), result)


cdef Node* power(Dag* dag, Node* x, Node* y) noexcept nogil:
    half = binary(dag, Op.FMUL, y, like(dag, y, 0.5))
    is_whole = compare(dag, unary(dag, Op.FTRUNC, y), EQ, y)
    is_odd = binary(dag, Op.AND, is_whole, compare(dag, unary(dag, Op.FTRUNC, half), NE, half))
    result = signed_power(dag, x, y, is_odd)
    needs_whole = binary(dag, Op.AND, holds(dag, x, LT, 0), is_finite(dag, x))
    return select(dag, is_whole, result, select(dag, needs_whole, like(dag, x, NAN), result))


cdef Node* integer_power(Dag* dag, Node* x, Node* n) noexcept nogil:
    return signed_power(dag, x, convert(dag, Op.SITOFP, 32, n), extract(dag, n, 0, 1))


cdef Node* constant_power(Dag* dag, Node* x, int n, int flags) noexcept nogil:
    cdef uint32_t left = -n if n < 0 else n
    one = like(dag, x, 1)
    result = one
    while left:
        if left & 1:
            result = x if result == one else make2(dag, Op.FMUL, x.bits, result, x, 0, flags)
        x = make2(dag, Op.FMUL, x.bits, x, x, 0, flags)
        left >>= 1
    return make2(dag, Op.FDIV, x.bits, one, result, 0, flags) if n < 0 else result


cdef Node* fractional_part(Dag* dag, Node* x) noexcept nogil:
    rest = binary(dag, Op.FSUB, x, unary(dag, Op.FTRUNC, x))
    is_infinite = holds(dag, unary(dag, Op.FABS, x), EQ, INFINITY)
    return binary(dag, Op.COPYSIGN, select(dag, is_infinite, like(dag, x, 0), rest), x)


cdef Node* clamped_to_finite(Dag* dag, Node* x) noexcept nogil:
    largest = constant(dag, x.bits, float_pattern(INFINITY, x.bits) - 1)
    return binary(dag, Op.FMAX, binary(dag, Op.FMIN, x, largest), unary(dag, Op.FNEG, largest))
