"""Division and square roots refine the hardware's estimates by Newton's and Goldschmidt's
iterations. They end with a residual that an fma computes exactly, which is what makes the last step
round correctly (Markstein, "Computation of Elementary Functions on the IBM RISC System/6000
Processor", 1990).
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    binary, constant, convert, extract, icmp, make, make2, make3, select, unary,
)
from gcnback._core.dag.floats cimport compare_with, float_like
from gcnback._core.dag.node cimport EQ, GE, GT, LE, LT, NE, Op, arg, is_const
from gcnback._core.support.bits cimport f32_bits, ones, sign_bit
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    ZERO_OR_PLUS_INFINITY = 0x260  # It is a mask for fclass: both zeros, and +inf.
    FINITE = 0x1F8  # So is this.
    F64_FRACTION_BITS = 52
    F64_EXPONENT_BITS = 11
    F64_BIAS = 1023
    F32_EXPONENT = 0x7F800000
    F16_EXPONENT = 0x7C00
    F16_TO_F32_SHIFT = 13  # A float's fraction is so much longer.


cdef inline Node* times(Dag* dag, Node* a, Node* b) noexcept nogil:
    return binary(dag, Op.FMUL, a, b)


cdef inline Node* fma(Dag* dag, Node* a, Node* b, Node* c) noexcept nogil:
    return make3(dag, Op.FMA, a.bits, a, b, c, 0)


cdef inline Node* residual(Dag* dag, Node* total, Node* a, Node* b) noexcept nogil:
    """total - a * b, rounded once."""
    return fma(dag, unary(dag, Op.FNEG, a), b, total)


cdef inline Node* scaled_if(Dag* dag, Node* condition, Node* x, int power) noexcept nogil:
    exponent = select(dag, condition, constant(dag, 32, power), constant(dag, 32, 0))
    return binary(dag, Op.LDEXP, x, exponent)


cdef Node* refined_inverse(Dag* dag, Node* y, bint must_round_right) noexcept nogil:
    inverse = unary(dag, Op.RCP, y)
    error = residual(dag, float_like(dag, y, 1), y, inverse)
    if y.bits == 64 and must_round_right:
        inverse = fma(dag, error, inverse, inverse)
        error = residual(dag, float_like(dag, y, 1), y, inverse)
        # If y's fraction is all ones, the last step lands on a tie just below 1 / y: tip it.
        error = times(dag, error, float_like(dag, y, 1 + 2.0 ** -52))
    return fma(dag, error, inverse, inverse)


cdef Node* refined_quotient(Dag* dag, Node* x, Node* y, Node* inverse) noexcept nogil:
    quotient = times(dag, x, inverse)
    return fma(dag, residual(dag, x, y, quotient), inverse, quotient)


cdef Node* approximate_quotient(Dag* dag, Node* x, Node* y) noexcept nogil:
    """The estimate has 23 bits, and each of the two refinements doubles them."""
    return refined_quotient(dag, x, y, refined_inverse(dag, y, False))


cdef Node* scale_for_residuals(Dag* dag, Node* x) noexcept nogil:
    """A residual is a multiple of 2**-48 times the dividend's power of two, and div_scale lets it
    be a denormal. Scaling both operands by this keeps it normal, so the mode need not change. If
    the divisor then overflows, the quotient is below 2**-150, and div_fixup makes it zero."""
    is_small = compare_with(dag, unary(dag, Op.FABS, x), LT, 2.0 ** -76)
    return select(dag, is_small, float_like(dag, x, 2.0 ** 50), float_like(dag, x, 1))


cdef Node* have_same_high_dword(Dag* dag, Node* a, Node* b) noexcept nogil:
    high = extract(dag, a, 32, 32)
    return icmp(dag, EQ, high, extract(dag, b, 32, 32))


cdef Node* exact_quotient(Dag* dag, Node* x, Node* y) noexcept nogil:
    """The sequence that the hardware's div_scale, div_fmas and div_fixup are made for."""
    cdef Node* last[4]
    dividend, divisor = x, y
    if x.bits == 32 and dag.kernel.attributes.flushes_f32:
        scale = scale_for_residuals(dag, x)
        if not is_const(scale, f32_bits(1)):
            x = times(dag, x, scale)
            y = times(dag, y, scale)
    top = make3(dag, Op.DIV_SCALE, x.bits, x, y, x, 0)
    bottom = make3(dag, Op.DIV_SCALE, x.bits, y, y, x, 0)
    inverse = refined_inverse(dag, bottom, True)
    if x.bits == 32:
        quotient = refined_quotient(dag, top, bottom, inverse)
    else:
        quotient = times(dag, top, inverse)
    last[0], last[1], last[2] = residual(dag, top, bottom, quotient), inverse, quotient
    if x.bits == 64 and has(dag.target, Feature.DIV_SCALE_FLAG_BUG):
        is_top_kept = have_same_high_dword(dag, x, top)
        last[3] = binary(dag, Op.XOR, is_top_kept, have_same_high_dword(dag, y, bottom))
    else:
        last[3] = make3(dag, Op.DIV_SCALE_FLAG, 1, x, y, x, 0)
    quotient = make(dag, Op.DIV_FMAS, x.bits, 4, last, 0, 0)
    return make3(dag, Op.DIV_FIXUP, x.bits, quotient, divisor, dividend, 0)


cdef Node* half_quotient(Dag* dag, Node* x, Node* y) noexcept nogil:
    """A quotient of halves is never within a float's last place of a tie unless it is one."""
    top, bottom = convert(dag, Op.FPEXT, 32, x), convert(dag, Op.FPEXT, 32, y)
    quotient = refined_quotient(dag, top, bottom, unary(dag, Op.RCP, bottom))
    return make3(dag, Op.DIV_FIXUP, 16, convert(dag, Op.FPTRUNC, 16, quotient), y, x, 0)


cdef Node* root_f32(Dag* dag, Node* x) noexcept nogil:
    """The instruction is within one place, so the signs of two residuals choose among three floats.
    Small operands are scaled to keep those residuals normal."""
    is_small = compare_with(dag, x, LT, 2.0 ** -64)
    x = scaled_if(dag, is_small, x, 64)
    root = unary(dag, Op.SQRT_APPROX, x)
    below = binary(dag, Op.ADD, root, constant(dag, 32, -1))
    above = binary(dag, Op.ADD, root, constant(dag, 32, 1))
    best = select(dag, compare_with(dag, residual(dag, x, below, root), LE, 0), below, root)
    best = select(dag, compare_with(dag, residual(dag, x, above, root), GT, 0), above, best)
    return scaled_if(dag, is_small, best, -32)


cdef Node* root_f64(Dag* dag, Node* x) noexcept nogil:
    """One of Goldschmidt's steps on the root and half its inverse, then two of Newton's."""
    cdef uint32_t _
    is_small = compare_with(dag, x, LT, 2.0 ** -767)
    x = scaled_if(dag, is_small, x, 256)
    inverse = unary(dag, Op.RSQ, x)
    root, half_inverse = times(dag, x, inverse), times(dag, inverse, float_like(dag, x, 0.5))
    error = residual(dag, float_like(dag, x, 0.5), half_inverse, root)
    root, half_inverse = fma(dag, root, error, root), fma(dag, half_inverse, error, half_inverse)
    for _ in range(2):
        root = fma(dag, residual(dag, x, root, root), half_inverse, root)
    is_own_root = make2(dag, Op.FCLASS, 1, x, constant(dag, 32, ZERO_OR_PLUS_INFINITY), 0, 0)
    return select(dag, is_own_root, x, scaled_if(dag, is_small, root, -128))


cdef Node* rounded_to_odd(Dag* dag, Node* x) noexcept nogil:
    nearest = convert(dag, Op.FPTRUNC, 32, x)
    back = convert(dag, Op.FPEXT, 64, nearest)
    went_up = make2(dag, Op.FCMP, 1, unary(dag, Op.FABS, back), unary(dag, Op.FABS, x), GT, 0)
    truncated = make3(dag, Op.SUBC, 32, nearest, constant(dag, 32, 0), went_up, 0)
    is_inexact = make2(dag, Op.FCMP, 1, back, x, NE, 0)
    return binary(dag, Op.OR, truncated, convert(dag, Op.ZEXT, 32, is_inexact))


cdef inline Node* with_dword(Dag* dag, Op op, Node* x, uint32_t number) noexcept nogil:
    return binary(dag, op, x, constant(dag, 32, number))


cdef Node* truncated_f64(Dag* dag, Node* x) noexcept nogil:
    """Clears the bits below the point: none of a large number, and all but the sign of a small."""
    biased = convert(dag, Op.ZEXT, 32, extract(dag, x, F64_FRACTION_BITS, F64_EXPONENT_BITS))
    exponent = with_dword(dag, Op.SUB, biased, F64_BIAS)
    whole_bits = with_dword(dag, Op.UMIN, exponent, F64_FRACTION_BITS)
    kept = binary(dag, Op.ASHR, constant(dag, 64, ~ones(F64_FRACTION_BITS)), whole_bits)
    is_small = icmp(dag, LT, biased, constant(dag, 32, F64_BIAS))
    kept = select(dag, is_small, constant(dag, 64, sign_bit(64)), kept)
    return unary(dag, Op.CANONICALIZE, binary(dag, Op.AND, x, kept))


cdef Node* nearest_f64(Dag* dag, Node* x) noexcept nogil:
    """A sum with 2**52 has no room for a fraction, and a larger number has none to lose."""
    large = binary(dag, Op.COPYSIGN, float_like(dag, x, 2.0 ** F64_FRACTION_BITS), x)
    rounded = binary(dag, Op.FSUB, binary(dag, Op.FADD, x, large), large)
    is_whole = compare_with(dag, unary(dag, Op.FABS, x), GE, 2.0 ** F64_FRACTION_BITS)
    return select(dag, is_whole, x, binary(dag, Op.COPYSIGN, rounded, x))


cdef Node* guarded_frexp(Dag* dag, Node* n) noexcept nogil:
    x = arg(n, 0)
    if n.op == Op.FREXP_MANT:
        op = Opcode.V_FREXP_MANT_F32 if x.bits == 32 else Opcode.V_FREXP_MANT_F64
        otherwise = unary(dag, Op.CANONICALIZE, x)
    else:
        op = Opcode.V_FREXP_EXP_I32_F32 if x.bits == 32 else Opcode.V_FREXP_EXP_I32_F64
        otherwise = constant(dag, 32, 0)
    is_finite = make2(dag, Op.FCLASS, 1, x, constant(dag, 32, FINITE), 0, 0)
    return select(dag, is_finite, make(dag, Op.MACHINE, n.bits, 1, &x, op, 0), otherwise)


cdef Node* of_same_class(Dag* dag, Node* half) noexcept nogil:
    bits = convert(dag, Op.ZEXT, 32, half)
    size = with_dword(dag, Op.AND, bits, ones(15))
    is_special = icmp(dag, GE, size, constant(dag, 32, F16_EXPONENT))
    size = with_dword(dag, Op.SHL, size, F16_TO_F32_SHIFT)
    size = select(dag, is_special, with_dword(dag, Op.OR, size, F32_EXPONENT), size)
    return binary(dag, Op.COPYSIGN, size, with_dword(dag, Op.SHL, bits, 16))
