from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, make, make3, select, unary,
)
from gcnback._core.dag.floats cimport compare_with
from gcnback._core.dag.modifiers cimport CLAMP_AT, NEG_AT
from gcnback._core.dag.node cimport EQ, RELAXED, Dag, Node, Op
from gcnback._core.llvm.build.body.scalars cimport compute
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.intrinsics.signatures cimport operand, whole_operand
from gcnback._core.support.bits cimport ones
from gcnback._core.support.floats cimport float_pattern
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    BOTH_FACTORS = 3  # These bits of `neg` make the factors of a mixed dot product signed.


cdef Node* clamped_to_finite(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    x = unary(b.dag, <Op>op, args[0])
    largest = constant(b.dag, x.bits, float_pattern(INFINITY, x.bits) - 1)
    x = binary(b.dag, Op.FMIN, x, largest)
    return binary(b.dag, Op.FMAX, x, unary(b.dag, Op.FNEG, largest))


cdef Node* zero_if_infinite(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    """The zero keeps the sign."""
    dag, x = b.dag, unary(b.dag, <Op>op, args[0])
    is_infinite = compare_with(dag, unary(dag, Op.FABS, x), EQ, INFINITY)
    return select(dag, is_infinite, binary(dag, Op.COPYSIGN, constant(dag, x.bits, 0), x), x)


cdef Node* bounded_below(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    """Minus infinity becomes the least finite number."""
    x = unary(b.dag, <Op>op, args[0])
    least = constant(b.dag, x.bits, float_pattern(-INFINITY, x.bits) - 1)
    return select(b.dag, compare_with(b.dag, x, EQ, -INFINITY), least, x)


cdef Node* relaxed_quotient(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    return compute(b, Op.FDIV, call.overloaded, 2, args, call.flags | RELAXED)


cdef Node* division_helper(Builder* b, Op op, uint32_t bits, Node** args) noexcept nogil:
    """The intrinsic takes the numerator, the denominator, and whether to scale the first."""
    return make3(b.dag, op, bits, args[0] if args[2].imm else args[1], args[1], args[0], 0)


cdef Node* division_scale(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    return division_helper(b, Op.DIV_SCALE, args[0].bits, args)


cdef Node* division_flag(Builder* b, int _, const Call* call, Node** args) noexcept nogil:
    return division_helper(b, Op.DIV_SCALE_FLAG, 1, args)


# Dot products


cdef uint32_t dot_opcode(uint32_t bits, bint is_signed) noexcept nogil:
    if bits == 16:
        return Opcode.V_DOT2_I32_I16 if is_signed else Opcode.V_DOT2_U32_U16
    if bits == 8:
        return Opcode.V_DOT4_I32_I8 if is_signed else Opcode.V_DOT4_U32_U8
    return Opcode.V_DOT8_I32_I4 if is_signed else Opcode.V_DOT8_U32_U4


cdef Node* factor(
    Dag* dag, Node* packed, uint32_t offset, uint32_t bits, bint is_signed, uint32_t width
) noexcept nogil:
    field = extract(dag, packed, offset, bits)
    return convert(dag, Op.SEXT if is_signed else Op.ZEXT, width, field)


cdef Node* dot_product(Builder* b, uint32_t bits, bint is_signed, const Call* call) noexcept nogil:
    cdef bint saturates = operand(call, 3).imm
    cdef uint32_t op = dot_opcode(bits, is_signed), i
    cdef uint64_t modifiers = <uint64_t>saturates << CLAMP_AT
    cdef Node* args[3]
    for i in range(3):
        args[i] = whole_operand(b, call, i)
    if bits < 16 and not has_opcode(b.dag.target, op):
        op = Opcode.V_DOT4_I32_IU8 if bits == 8 else Opcode.V_DOT8_I32_IU4
        modifiers |= <uint64_t>(BOTH_FACTORS if is_signed else 0) << NEG_AT
    if has_opcode(b.dag.target, op):
        return make(b.dag, Op.MACHINE, 32, 3, args, op | modifiers, 0)
    return sum_of_products(b.dag, bits, is_signed, saturates, args)


cdef Node* sum_of_products(
    Dag* dag, uint32_t bits, bint is_signed, bint saturates, Node** args
) noexcept nogil:
    cdef uint32_t width = 64 if saturates else 32, i
    total = factor(dag, args[2], 0, 32, is_signed, width)
    for i in range(32 // bits):
        x = factor(dag, args[0], i * bits, bits, is_signed, width)
        y = factor(dag, args[1], i * bits, bits, is_signed, width)
        total = binary(dag, Op.ADD, total, binary(dag, Op.MUL, x, y))
    if saturates and is_signed:
        total = binary(dag, Op.SMIN, total, constant(dag, 64, ones(31)))
        total = binary(dag, Op.SMAX, total, constant(dag, 64, ~ones(31)))
    elif saturates:
        total = binary(dag, Op.UMIN, total, constant(dag, 64, ones(32)))
    return extract(dag, total, 0, 32)


cdef void unsigned_dot(Builder* b, int bits, Call* call, Node** out) noexcept nogil:
    out[0] = dot_product(b, bits, False, call)


cdef void signed_dot(Builder* b, int bits, Call* call, Node** out) noexcept nogil:
    out[0] = dot_product(b, bits, True, call)


cdef Node* narrow_product(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    """It multiplies the low 24 bits of its operands."""
    low = binary(b.dag, <Op>op, args[0], args[1])
    if call.result.bits == 32:
        return low
    upper = Opcode.V_MUL_HI_U32_U24 if op == Op.MUL_U24 else Opcode.V_MUL_HI_I32_I24
    return concat(b.dag, low, make(b.dag, Op.MACHINE, 32, 2, args, upper, 0))
