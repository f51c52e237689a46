"""The base is changed by a constant in two parts, as Cody and Waite do, since the error of one
rounded product would grow with the operand. Both parts are positive, so infinities pass through
the arithmetic, and no case needs a test.
"""
from libc.math cimport M_LN2, M_LOG2E, nextafterf

from gcnback._core.dag.builder cimport binary, convert, make3, unary
from gcnback._core.dag.floats cimport float_like
from gcnback._core.dag.node cimport Op


cdef inline float leading_part(double factor) noexcept nogil:
    cdef float nearest = <float>factor
    return nearest if nearest < factor else nextafterf(nearest, 0)


cdef Node* exponential_in(Dag* dag, Node* x, double log2_of_base) noexcept nogil:
    """2**(x * log2_of_base), as a whole power times that of the rest. If the whole one is beyond
    any integer, the rest is so large that it alone makes the result zero or infinite."""
    cdef float high = leading_part(log2_of_base)
    power = binary(dag, Op.FMUL, x, float_like(dag, x, high))
    exponent = convert(dag, Op.FPTOSI, 32, unary(dag, Op.FRINT, power))
    negated = unary(dag, Op.FNEG, convert(dag, Op.SITOFP, 32, exponent))
    rest = make3(dag, Op.FMA, 32, x, float_like(dag, x, high), negated, 0)
    rest = make3(dag, Op.FMA, 32, x, float_like(dag, x, log2_of_base - high), rest, 0)
    return binary(dag, Op.LDEXP, unary(dag, Op.EXP2_APPROX, rest), exponent)


cdef Node* logarithm_in(Dag* dag, Node* x, double log_of_two) noexcept nogil:
    cdef float high = leading_part(log_of_two)
    power = unary(dag, Op.FLOG2, x)
    low = binary(dag, Op.FMUL, power, float_like(dag, x, log_of_two - high))
    return make3(dag, Op.FMA, 32, power, float_like(dag, x, high), low, 0)


cdef Node* exponential(Dag* dag, Node* x) noexcept nogil:
    return exponential_in(dag, x, M_LOG2E)


cdef Node* logarithm(Dag* dag, Node* x) noexcept nogil:
    return logarithm_in(dag, x, M_LN2)


cdef Node* base_10_exponential(Dag* dag, Node* x) noexcept nogil:
    cdef double log2_of_ten = 3.321928094887362
    return exponential_in(dag, x, log2_of_ten)


cdef Node* base_10_logarithm(Dag* dag, Node* x) noexcept nogil:
    cdef double log10_of_two = 0.3010299956639812
    return logarithm_in(dag, x, log10_of_two)
