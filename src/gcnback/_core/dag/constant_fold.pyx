"""Constant folding. A folded result must be the one that the GPU would compute.

Floats are computed with the host's doubles, in the default environment that pipeline/run.pyx sets.
Whatever depends on the kernel's mode is left to run time: any NaN or denormal, going in or out.
"""
from libc.math cimport ceil, fabs, floor, fma, fmaf, frexp, isinf, isnan, nearbyint, trunc
from libc.stdint cimport int64_t

from gcnback._core.dag.node cimport EQ, GT, LT, OP_FLOAT, SIGNED, UNORDERED, has_trait
from gcnback._core.support.bits cimport (
    bit_length, count_ones, ones, sign_bit, signed_value, trailing_zeros,
)
from gcnback._core.support.floats cimport float_pattern, float_value

cdef enum:
    PLUS_ZERO_CLASS = 6

# A double holds every integer up to here.
cdef extern from *:
    const double EXACT_INTEGERS "9e15"


cdef uint64_t high_product(uint64_t a, uint64_t b, uint32_t bits) noexcept nogil:
    """Bits `bits` and up of the unsigned product."""
    if bits <= 32:
        return a * b >> bits
    cdef uint64_t a0 = <uint32_t>a, a1 = a >> 32, b0 = <uint32_t>b, b1 = b >> 32
    cdef uint64_t middle = a1 * b0 + (a0 * b0 >> 32)
    cdef uint64_t high = a1 * b1 + (middle >> 32) + ((a0 * b1 + <uint32_t>middle) >> 32)
    return high if bits == 64 else high << (64 - bits) | a * b >> bits


cdef uint64_t reversed_groups(uint64_t x, uint32_t bits, uint32_t group) noexcept nogil:
    cdef uint64_t result = 0
    cdef uint32_t _
    for _ in range(bits // group):
        result = result << group | x & ones(group)
        x >>= group
    return result


cdef uint64_t funnel_right(uint64_t high, uint64_t low, uint32_t by, uint32_t bits) noexcept nogil:
    return low >> by | high << (bits - by) if by else low


cdef bint integer_result(
    Op op, uint32_t bits, uint64_t a, uint64_t b, uint64_t c, uint64_t imm, uint64_t* result
) noexcept nogil:
    """`bits` is the width of the first operand."""
    cdef int64_t sa = signed_value(a, bits), sb = signed_value(b, bits)
    cdef uint64_t r, full = ones(bits)
    cdef uint32_t amount = b % bits
    if op == Op.ADD or op == Op.PTR_ADD or op == Op.ADDC:
        r = a + b + c
    elif op == Op.SUB or op == Op.SUBC:
        r = a - b - c
    elif op == Op.CARRY or op == Op.CARRY3:
        r = a > full - b or (c and a == full - b)
    elif op == Op.BORROW or op == Op.BORROW3:
        r = a < b or (c and a == b)
    elif op == Op.MUL:
        r = a * b
    elif op == Op.MULHU:
        r = high_product(a, b, bits)
    elif op == Op.MULHS:
        r = high_product(a, b, bits) - (b if sa < 0 else 0) - (a if sb < 0 else 0)
    elif op == Op.UDIV:
        r = a // b if b else 0
    elif op == Op.UREM:
        r = a % b if b else 0
    elif op == Op.SDIV:
        r = 0 - a if sb == -1 or sb == 0 else <uint64_t>(sa // sb)
    elif op == Op.SREM:
        r = 0 if sb == -1 or sb == 0 else sa % sb
    elif op == Op.AND:
        r = a & b
    elif op == Op.OR:
        r = a | b
    elif op == Op.XOR:
        r = a ^ b
    elif op == Op.SHL:
        r = a << amount
    elif op == Op.LSHR:
        r = a >> amount
    elif op == Op.ASHR:
        r = sa >> amount
    elif op == Op.FSHR:
        r = funnel_right(a, b, c % bits, bits)
    elif op == Op.FSHL:
        r = funnel_right(a, b, bits - c % bits, bits) if c % bits else a
    elif op == Op.SMIN:
        r = min(sa, sb)
    elif op == Op.SMAX:
        r = max(sa, sb)
    elif op == Op.UMIN:
        r = min(a, b)
    elif op == Op.UMAX:
        r = max(a, b)
    elif op == Op.ABS:
        r = 0 - a if sa < 0 else a
    elif op == Op.CTPOP:
        r = count_ones(a)
    elif op == Op.CTLZ:
        r = bits - bit_length(a)
    elif op == Op.CTTZ:
        r = min(trailing_zeros(a), bits)
    elif op == Op.BSWAP or op == Op.BITREVERSE:
        r = reversed_groups(a, bits, 8 if op == Op.BSWAP else 1)
    elif op == Op.ICMP:
        r = imm & (EQ if a == b else LT if (sa < sb if imm & SIGNED else a < b) else GT) != 0
    elif op == Op.ZEXT or op == Op.ANYEXT or op == Op.EXTRACT:
        r = a >> imm
    elif op == Op.SEXT:
        r = sa
    elif op == Op.FNEG:
        r = a ^ sign_bit(bits)
    elif op == Op.FABS:
        r = a & full >> 1
    elif op == Op.COPYSIGN:
        r = a & full >> 1 | b & sign_bit(bits)
    elif op == Op.MUL_U24:
        r = (a & ones(24)) * (b & ones(24))
    elif op == Op.MAD_U64:
        r = a * b + c
    elif op == Op.UBFE:
        r = a >> amount & ones(c % 32)
    else:
        return False
    result[0] = r
    return True


cdef inline uint64_t fraction_mask(uint32_t bits) noexcept nogil:
    return ones(10 if bits == 16 else 23 if bits == 32 else 52)


cdef bint is_denormal(uint64_t pattern, uint32_t bits) noexcept nogil:
    return 0 < pattern & ones(bits - 1) <= fraction_mask(bits)


cdef bint is_plain(double x, uint32_t bits) noexcept nogil:
    """Neither NaN nor denormal, so that the result is the same in every float mode."""
    return x == 0 or fabs(x) > float_value(fraction_mask(bits), bits)


cdef bint float_result(
    Op op, uint32_t bits, Node** args, uint32_t arity, uint64_t imm, uint64_t* result
) noexcept nogil:
    cdef uint32_t width = args[0].bits, i
    cdef double x[3]
    cdef double r
    for i in range(arity):
        x[i] = float_value(args[i].imm, width)
        if not is_plain(x[i], width) and not (op == Op.FCMP and isnan(x[i])):
            return False
    if op == Op.FCMP:
        result[0] = imm & (
            LT if x[0] < x[1] else GT if x[0] > x[1] else EQ if x[0] == x[1] else UNORDERED
        ) != 0
        return True
    # A double is wide enough that rounding these twice, to 32 or 16 bits, is rounding once.
    if op == Op.FADD:
        r = x[0] + x[1]
    elif op == Op.FSUB:
        r = x[0] - x[1]
    elif op == Op.FMUL:
        r = x[0] * x[1]
    elif op == Op.FDIV:
        r = x[0] / x[1]
    elif op == Op.FMA and bits == 64:
        r = fma(x[0], x[1], x[2])
    elif op == Op.FMA and bits == 32:
        r = fmaf(<float>x[0], <float>x[1], <float>x[2])
    elif op == Op.FFLOOR:
        r = floor(x[0])
    elif op == Op.FCEIL:
        r = ceil(x[0])
    elif op == Op.FTRUNC:
        r = trunc(x[0])
    elif op == Op.FRINT:
        r = nearbyint(x[0])
    elif op == Op.FPEXT or op == Op.FPTRUNC or op == Op.CANONICALIZE:
        r = x[0]
    else:
        return False
    result[0] = float_pattern(r, bits)
    return is_plain(float_value(result[0], bits), bits)


cdef bint conversion_result(Op op, uint32_t bits, const Node* a, uint64_t* result) noexcept nogil:
    """Only of numbers small enough that a double holds them exactly."""
    cdef double x
    if op == Op.SITOFP or op == Op.UITOFP:
        x = <double>signed_value(a.imm, a.bits) if op == Op.SITOFP else <double>a.imm
        result[0] = float_pattern(x, bits)
        return fabs(x) < EXACT_INTEGERS
    x = float_value(a.imm, a.bits)
    if not fabs(x) < EXACT_INTEGERS:
        return False
    result[0] = <int64_t>x
    # A number that is out of range is left to the expansion, so that folding changes nothing.
    if op == Op.FPTOUI:
        return x > -1 and result[0] <= ones(bits)
    return signed_value(result[0], bits) == <int64_t>x


cdef bint frexp_result(Op op, const Node* a, uint64_t* result) noexcept nogil:
    cdef double x = float_value(a.imm, a.bits)
    cdef int exponent = 0
    cdef double mantissa = frexp(x, &exponent)
    result[0] = float_pattern(mantissa, a.bits) if op == Op.FREXP_MANT else <uint32_t>exponent
    return is_plain(x, a.bits) and not isinf(x)


cdef uint32_t class_of(uint64_t pattern, uint32_t bits) noexcept nogil:
    """The classes of llvm.is.fpclass run from the NaNs through -inf and the zeros to +inf."""
    cdef uint64_t size = pattern & ones(bits - 1), infinity = ones(bits - 1) & ~fraction_mask(bits)
    if size > infinity:
        return size & fraction_mask(bits) > fraction_mask(bits) // 2
    cdef uint32_t rank = (size != 0) + (size > fraction_mask(bits)) + (size == infinity)
    return PLUS_ZERO_CLASS - 1 - rank if pattern & sign_bit(bits) else PLUS_ZERO_CLASS + rank


cdef bint evaluate(
    Op op, uint32_t bits, Node** args, uint32_t arity, uint64_t imm, uint64_t* result
) noexcept nogil:
    if op in (Op.SITOFP, Op.UITOFP, Op.FPTOSI, Op.FPTOUI):
        return conversion_result(op, bits, args[0], result)
    if op == Op.FCLASS:
        result[0] = args[1].imm >> class_of(args[0].imm, args[0].bits) & 1
        return True
    if op == Op.FREXP_MANT or op == Op.FREXP_EXP:
        return frexp_result(op, args[0], result)
    if has_trait(op, OP_FLOAT):
        return float_result(op, bits, args, arity, imm, result)
    cdef uint64_t b = args[1].imm if arity > 1 else 0, c = args[2].imm if arity > 2 else 0
    return integer_result(op, args[0].bits, args[0].imm, b, c, imm, result)
