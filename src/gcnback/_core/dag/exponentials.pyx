"""The base is changed by a constant in two parts, as Cody and Waite do, since the error of one
rounded product would grow with the operand.
"""
from libc.math cimport INFINITY, M_LN2, M_LOG2E

from gcnback._core.dag.builder cimport binary, convert, make3, select, unary
from gcnback._core.dag.floats cimport compare_with, float_like
from gcnback._core.dag.node cimport GT, LT, Op


cdef Node* product_error(Dag* dag, Node* x, double factor, Node* product) noexcept nogil:
    """Gives what `product`, x times the factor as a float, lacks of x times the factor itself."""
    negated = unary(dag, Op.FNEG, product)
    error = make3(dag, Op.FMA, 32, x, float_like(dag, x, factor), negated, 0)
    return make3(dag, Op.FMA, 32, x, float_like(dag, x, factor - <float>factor), error, 0)


cdef Node* exponential_in(
    Dag* dag, Node* x, double log2_of_base, double underflow, double overflow
) noexcept nogil:
    """The result is 0 for an x below `underflow`, and infinite for one above `overflow`."""
    power = binary(dag, Op.FMUL, x, float_like(dag, x, log2_of_base))
    whole = unary(dag, Op.FRINT, power)
    rest = binary(dag, Op.FSUB, power, whole)
    rest = binary(dag, Op.FADD, rest, product_error(dag, x, log2_of_base, power))
    exponent = convert(dag, Op.FPTOSI, 32, whole)
    result = binary(dag, Op.LDEXP, unary(dag, Op.EXP2_APPROX, rest), exponent)
    zero = float_like(dag, x, 0)
    result = select(dag, compare_with(dag, x, LT, underflow), zero, result)
    infinity = float_like(dag, x, INFINITY)
    return select(dag, compare_with(dag, x, GT, overflow), infinity, result)


cdef Node* logarithm_in(Dag* dag, Node* x, double log_of_two) noexcept nogil:
    power = unary(dag, Op.FLOG2, x)
    result = binary(dag, Op.FMUL, power, float_like(dag, x, log_of_two))
    result = binary(dag, Op.FADD, result, product_error(dag, power, log_of_two, result))
    return select(dag, compare_with(dag, unary(dag, Op.FABS, power), LT, INFINITY), result, power)


cdef Node* exponential(Dag* dag, Node* x) noexcept nogil:
    return exponential_in(dag, x, M_LOG2E, -104, 89)


cdef Node* logarithm(Dag* dag, Node* x) noexcept nogil:
    return logarithm_in(dag, x, M_LN2)


cdef Node* base_10_exponential(Dag* dag, Node* x) noexcept nogil:
    cdef double log2_of_ten = 3.321928094887362
    return exponential_in(dag, x, log2_of_ten, -46, 39)


cdef Node* base_10_logarithm(Dag* dag, Node* x) noexcept nogil:
    cdef double log10_of_two = 0.3010299956639812
    return logarithm_in(dag, x, log10_of_two)
