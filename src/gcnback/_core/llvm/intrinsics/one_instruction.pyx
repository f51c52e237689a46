from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport binary, constant, convert, extract, make
from gcnback._core.dag.modifiers cimport CLAMP_AT, NEG_AT
from gcnback._core.dag.node cimport Dag, Node, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport gather, scatter
from gcnback._core.llvm.build.state cimport Builder, Call, Type, Value, shown
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode


cdef int require(Builder* b, uint32_t op, const Call* call) noexcept nogil:
    if not has_opcode(b.dag.target, op):
        invalid(b.dag.position, b.arena.format(
            "%s lacks the intrinsic '%s'", b.dag.target.name, shown(b, &call.callee.name)
        ))
    return op


cdef inline uint32_t total_bits(const Type* type) noexcept nogil:
    return type.parts * type.scalar.bits


cdef Node* whole(Builder* b, const Call* call, uint32_t index) noexcept nogil:
    cdef Value value = call.operands[index].value
    return gather(b, value.parts, 0, total_bits(value.type))


cdef void vector_instruction(Builder* b, uint32_t op, const Call* call, Node** out) noexcept nogil:
    cdef uint32_t arity = min(call.arity, 3U), i
    cdef Node* args[3]
    require(b, op, call)
    for i in range(arity):
        args[i] = whole(b, call, i)
    n = make(b.dag, Op.MACHINE, total_bits(call.result), arity, args, op, 0)
    if call.arity == 4 and whole(b, call, 3).imm:  # the clamp of a float
        n = binary(b.dag, Op.FMAX, n, constant(b.dag, 32, 0))
        n = binary(b.dag, Op.FMIN, n, constant(b.dag, 32, 0x3F800000))
    scatter(b, &n, call.result, out)


cdef void scalar_instruction(Builder* b, uint32_t op, const Call* call, Node** out) noexcept nogil:
    require(b, op, call)
    cdef Node* m0 = whole(b, call, 1) if call.arity > 1 else NULL
    n = emit(b, Op.MACHINE_EFFECT, call.result.bits, m0 != NULL, &m0)
    n.imm = op
    if call.arity:
        n.imm |= (whole(b, call, 0).imm & 0xFFFF) << 16
    if n.bits:
        out[0] = n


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
    """Spelled out where the processor has no instruction for it."""
    cdef bint is_mixed = call.arity == 6, saturates = whole(b, call, call.arity - 1).imm
    cdef bint a_is_signed = whole(b, call, 0).imm != 0 if is_mixed else is_signed
    cdef bint b_is_signed = whole(b, call, 2).imm != 0 if is_mixed else is_signed
    cdef uint32_t op = dot_opcode(bits, a_is_signed), width = 64 if saturates else 32, i
    cdef Node* args[3]
    dag = b.dag
    args[0], args[1] = whole(b, call, is_mixed), whole(b, call, 1 + 2 * is_mixed)
    args[2] = whole(b, call, call.arity - 2)
    cdef uint64_t modifiers = <uint64_t>saturates << CLAMP_AT
    if is_mixed or bits < 16 and not has_opcode(dag.target, op):
        op = Opcode.V_DOT4_I32_IU8 if bits == 8 else Opcode.V_DOT8_I32_IU4
        modifiers |= <uint64_t>(a_is_signed | b_is_signed << 1) << NEG_AT
    if has_opcode(dag.target, op):
        return make(dag, Op.MACHINE, 32, 3, args, op | modifiers, 0)
    total = factor(dag, args[2], 0, 32, is_signed, width)
    for i in range(32 // bits):
        x = factor(dag, args[0], i * bits, bits, a_is_signed, width)
        y = factor(dag, args[1], i * bits, bits, b_is_signed, width)
        total = binary(dag, Op.ADD, total, binary(dag, Op.MUL, x, y))
    if saturates and is_signed:
        total = binary(dag, Op.SMIN, total, constant(dag, 64, 0x7FFFFFFFU))
        total = binary(dag, Op.SMAX, total, constant(dag, 64, 0xFFFFFFFF80000000ULL))
    elif saturates:
        total = binary(dag, Op.UMIN, total, constant(dag, 64, 0xFFFFFFFFU))
    return extract(dag, total, 0, 32)
