from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport (
    binary, constant, convert, extract, icmp, invert, leaf, make2, make3, resize, unary,
)
from gcnback._core.dag.node cimport EQ, OP_FLOAT, RELAXED, Node, Op, Predicate, has_trait
from gcnback._core.llvm.build.abi.arguments cimport hidden_arguments
from gcnback._core.llvm.build.body.atomics cimport update_as_intrinsic
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.memory cimport restore_stack, save_stack
from gcnback._core.llvm.build.body.scalars cimport build_cast, compute, compute2, narrowed, widened
from gcnback._core.llvm.build.names cimport starts_with
from gcnback._core.llvm.build.state cimport Builder, Call, Type, is_pointer, shown
from gcnback._core.llvm.build.types cimport count_parts, spell
from gcnback._core.llvm.build.vocabulary cimport Cast, Update
from gcnback._core.llvm.intrinsics.elementary cimport (
    clamped_to_finite, common_logarithm, constant_power, fractional_part, integer_power, power,
    power_of_ten,
)
from gcnback._core.llvm.intrinsics.integer cimport (
    clamped_exponent, fixed_product, funnel_amount, saturating_cast, saturating_shift,
    signed_overflow, three_way, unsigned_overflow,
)
from gcnback._core.llvm.intrinsics.lanes cimport across, ballot, reduce_wave, stated_comparison
from gcnback._core.llvm.intrinsics.masked cimport masked_access
from gcnback._core.llvm.intrinsics.memcpy cimport Transfer, transfer
from gcnback._core.llvm.intrinsics.one_instruction cimport (
    dot_product, scalar_instruction, vector_instruction,
)
from gcnback._core.llvm.intrinsics.signatures cimport INTRINSICS, Lowering, check_signature, operand
from gcnback._core.support.bits cimport signed_value
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Input, Space
from gcnback._core.target.isa.opcode cimport Opcode

include "lowerings.pxi"


cdef void lower_intrinsic(Builder* b, int row, Call* call, Node** out) noexcept nogil:
    cdef Lowering lowering = <Lowering>INTRINSICS[row].lowering
    cdef int detail = lowering_detail(row)
    check_signature(b, &INTRINSICS[row], call)
    check_operand_type(b, lowering, <Op>detail, call)
    check_immediates(b, lowering, <Op>detail, call)
    count_parts(b, call.overloaded.parts)
    if lowering == Lowering.FUNCTION:
        lower_by_function(b, row, detail, call, out)
    elif lowering == Lowering.DROP:
        pass
    elif lowering == Lowering.EFFECT:
        emit(b, <Op>detail, 0, 0, NULL)
    elif lowering == Lowering.FIRST:
        memcpy(out, call.operands[0].value.parts, call.result.parts * sizeof(out[0]))
    elif lowering == Lowering.CONSTANT_RESULT:
        out[0] = constant(b.dag, call.result.bits, detail)
    elif lowering == Lowering.UNKNOWN_SIZE:  # 0 for a lower bound, else all ones
        out[0] = convert(b.dag, Op.SEXT, call.result.bits, invert(b.dag, operand(call, 1)))
    elif lowering == Lowering.CONVERSION:
        parts = build_cast(b, <Cast>detail, call.operands[0].value, call.result, 0).parts
        memcpy(out, parts, call.result.parts * sizeof(out[0]))
    elif lowering == Lowering.INSTRUCTION:
        vector_instruction(b, detail, call, out)
    elif lowering == Lowering.SCALAR_INSTRUCTION:
        scalar_instruction(b, detail, call, out)
    elif lowering == Lowering.DOT or lowering == Lowering.SIGNED_DOT:
        out[0] = dot_product(b, detail, lowering == Lowering.SIGNED_DOT, call)
    elif lowering == Lowering.MASKED_LOAD or lowering == Lowering.MASKED_STORE:
        masked_access(b, lowering == Lowering.MASKED_STORE, call, out)
    elif lowering == Lowering.UPDATE:
        update_as_intrinsic(b, <Update>detail, call.operands[0].value, call.operands[1].value, out)
    elif lowering == Lowering.WAVE_REDUCE:
        out[0] = reduce_wave(b, <Op>detail, operand(call, 0))
    elif lowering == Lowering.WAVE_SIZE:
        out[0] = constant(b.dag, 32, b.dag.target.wave_size)
    elif lowering == Lowering.PRELOADED:
        out[0] = leaf(b.dag, Op.INPUT, call.result.bits, detail)
    elif lowering == Lowering.HIDDEN_ARGUMENTS:
        out[0] = hidden_arguments(b)
    elif lowering == Lowering.STACK_SAVE:
        out[0] = save_stack(b, call.result)
    elif lowering == Lowering.STACK_RESTORE:
        restore_stack(b, call.operands[0].value)
    elif lowering == Lowering.IN_SPACE:
        aperture = leaf(b.dag, Op.APERTURE, 32, detail)
        out[0] = icmp(b.dag, EQ, extract(b.dag, operand(call, 0), 32, 32), aperture)
    elif lowering == Lowering.COPY:
        lower_transfer(b, Transfer.COPYING, call)
    elif lowering == Lowering.MOVE:
        lower_transfer(b, Transfer.MOVING, call)
    elif lowering == Lowering.FILL:
        lower_transfer(b, Transfer.FILLING, call)
    elif lowering == Lowering.REDUCE:
        out[0] = reduce(b, <Op>detail, call)
    elif lowering == Lowering.BALLOT:
        out[0] = ballot(b, operand(call, 0), call.result.bits)
    elif lowering == Lowering.BALLOT_COMPARE:
        out[0] = ballot(b, stated_comparison(b, call), call.result.bits)
    elif lowering == Lowering.INVERSE_BALLOT:
        mask = resize(b.dag, Op.ZEXT, b.dag.target.wave_size, operand(call, 0))
        out[0] = convert(b.dag, Op.INVERSE_BALLOT, 1, mask)
    elif lowering == Lowering.LANES:
        across(b, detail, call, out)
    else:
        lower_each_element(b, lowering, detail, call, out)


cdef void check_operand_type(Builder* b, Lowering lowering, Op op, const Call* call) noexcept nogil:
    """What a signature cannot say."""
    cdef const Type* type = call.overloaded
    cdef bint is_wrong = False
    if lowering == Lowering.EACH and op == Op.BSWAP:
        is_wrong = type.scalar.bits % 16
    elif lowering == Lowering.EACH and op in (
        Op.EXP2_APPROX, Op.LOG2_APPROX, Op.SIN_TURNS, Op.COS_TURNS, Op.FMED3
    ):
        is_wrong = type.bits == 64
    elif lowering in (Lowering.DIVISION_SCALE, Lowering.FORMAT_CHANGE) or (
        lowering == Lowering.EACH and op == Op.DIV_FMAS
    ):
        is_wrong = type.bits == 16
    elif lowering == Lowering.MASK_POINTER:
        is_wrong = not is_pointer(type) or operand(call, 0).bits != operand(call, 1).bits
    elif lowering == Lowering.WAVE_REDUCE:
        is_wrong = type.bits != 32 and type.bits != 64
    elif lowering in (Lowering.EXP10, Lowering.LOG10, Lowering.POW, Lowering.POWI):
        if type.scalar.bits == 64 and not has_constant_exponent(lowering, call):
            unsupported(b.dag.position, b.arena.format(
                "'%s' is not supported for double", shown(b, &call.callee.name)
            ))
    elif lowering == Lowering.ORDER and call.result.scalar.bits == 1:
        is_wrong, type = True, call.result
    if is_wrong:
        invalid(b.dag.position, b.arena.format(
            "'%s' does not exist for %s", shown(b, &call.callee.name), spell(b, type)
        ))


cdef void require_up_to(Builder* b, const Call* call, uint32_t index, uint32_t most) noexcept nogil:
    if operand(call, index).imm > most:
        invalid(call.operands[index].position, b.arena.format(
            "operand %u of '%s' must be from 0 to %u", index + 1, shown(b, &call.callee.name), most
        ))


cdef void check_immediates(Builder* b, Lowering lowering, Op op, const Call* call) noexcept nogil:
    if lowering == Lowering.FIXED_PRODUCT or lowering == Lowering.SATURATING_PRODUCT:
        require_up_to(b, call, 2, call.overloaded.scalar.bits - (op == Op.SEXT))
    elif lowering == Lowering.CLASSIFY and starts_with(&call.callee.name, "llvm.is.fpclass"):
        require_up_to(b, call, 1, 0x3FF)
    elif lowering == Lowering.DROP and starts_with(&call.callee.name, "llvm.prefetch"):
        require_up_to(b, call, 1, 1)
        require_up_to(b, call, 2, 3)
        require_up_to(b, call, 3, 1)


cdef bint has_constant_exponent(Lowering lowering, const Call* call) noexcept nogil:
    return lowering == Lowering.POWI and operand(call, 1).op == Op.CONST


cdef void lower_transfer(Builder* b, Transfer kind, const Call* call) noexcept nogil:
    cdef bint is_volatile = operand(call, 3).imm
    transfer(b, kind, &call.operands[0], &call.operands[1], operand(call, 2), is_volatile)


cdef inline uint32_t flags_for(Op op, const Call* call) noexcept nogil:
    return call.flags if has_trait(op, OP_FLOAT) else 0


cdef Node* reduce(Builder* b, Op op, const Call* call) noexcept nogil:
    """From left to right, which is the order that floats need."""
    cdef Node** parts = call.operands[call.arity - 1].value.parts
    cdef uint32_t i
    total = operand(call, 0)
    for i in range(call.arity == 1, call.overloaded.parts):
        total = compute2(b, op, call.result, total, parts[i], flags_for(op, call))
    return total


# Element by element

cdef void lower_each_element(
    Builder* b, Lowering lowering, int detail, const Call* call, Node** out
) noexcept nogil:
    cdef uint32_t count = call.overloaded.parts, lane, i
    cdef Node* args[4]
    for lane in range(count):
        for i in range(call.arity):
            value = &call.operands[i].value
            args[i] = value.parts[lane if value.type.parts == count else 0]
        if call.result.parts > count:
            out[count + lane] = second_result(b, lowering, <Op>detail, call, args)
        out[lane] = first_result(b, lowering, detail, call, args)


cdef Node* first_result(
    Builder* b, Lowering lowering, int detail, const Call* call, Node** args
) noexcept nogil:
    cdef Op op = <Op>detail
    cdef const Type* scalar = call.overloaded.scalar
    cdef uint32_t bits = call.result.widths[0]
    dag = b.dag
    if lowering == Lowering.EACH:
        return compute(b, op, call.result.scalar, call.arity, args, flags_for(op, call))
    elif lowering == Lowering.UNARY:
        return unary(dag, op, args[0])
    elif lowering == Lowering.ORDER:
        return three_way(b, detail, bits, args[0], args[1])
    elif lowering == Lowering.FUNNEL:
        return make3(dag, op, bits, args[0], args[1], funnel_amount(b, args[2]), 0)
    elif lowering == Lowering.SATURATING_SHIFT:
        return saturating_shift(b, op, args[0], args[1])
    elif lowering == Lowering.SATURATING_CAST:
        return saturating_cast(b, op, scalar, bits, args[0])
    elif lowering == Lowering.ROUND_TO_INTEGER:
        return convert(dag, Op.FPTOSI, bits, unary(dag, op, widened(b, scalar, args[0])))
    elif lowering == Lowering.FIXED_PRODUCT or lowering == Lowering.SATURATING_PRODUCT:
        return fixed_product(b, op, lowering == Lowering.SATURATING_PRODUCT, args)
    elif lowering in (Lowering.EXP10, Lowering.LOG10, Lowering.POW, Lowering.POWI):
        return elementary(b, lowering, call, args)
    elif lowering == Lowering.SINE_AND_COSINE:
        return compute(b, Op.FSIN, scalar, 1, args, call.flags)
    elif lowering == Lowering.FRACTION_AND_WHOLE:
        return narrowed(b, scalar, fractional_part(dag, widened(b, scalar, args[0])))
    elif lowering == Lowering.CLAMPED:
        return clamped_to_finite(dag, unary(dag, op, args[0]))
    elif lowering == Lowering.RELAXED_QUOTIENT:
        return compute(b, Op.FDIV, scalar, 2, args, call.flags | RELAXED)
    elif lowering == Lowering.FORMAT_CHANGE:
        return convert(dag, op, bits, args[0])
    elif lowering == Lowering.SCALE:
        return compute2(b, Op.LDEXP, scalar, args[0], clamped_exponent(b, args[1]), call.flags)
    elif lowering == Lowering.SPLIT_FLOAT:
        return narrowed(b, scalar, unary(dag, Op.FREXP_MANT, widened(b, scalar, args[0])))
    elif lowering == Lowering.EXPONENT:
        return exponent_of(b, scalar, bits, args[0])
    elif lowering == Lowering.CLASSIFY:
        return make2(dag, Op.FCLASS, 1, widened(b, scalar, args[0]), args[1], 0, 0)
    elif lowering == Lowering.DIVISION_SCALE:
        return division_scale(b, Op.DIV_SCALE, bits, args)
    elif lowering == Lowering.MASK_POINTER:  # an add, so that the pointer keeps its provenance
        change = binary(dag, Op.SUB, binary(dag, Op.AND, args[0], args[1]), args[0])
        return binary(dag, Op.PTR_ADD, args[0], change)
    return binary(dag, op, args[0], args[1])  # the value of an operation that may overflow


cdef Node* second_result(
    Builder* b, Lowering lowering, Op op, const Call* call, Node** args
) noexcept nogil:
    if lowering == Lowering.UNSIGNED_OVERFLOW:
        return unsigned_overflow(b, op, args[0], args[1])
    elif lowering == Lowering.SIGNED_OVERFLOW:
        return signed_overflow(b, op, args[0], args[1])
    elif lowering == Lowering.DIVISION_SCALE:
        return division_scale(b, Op.DIV_SCALE_FLAG, 1, args)
    elif lowering == Lowering.SINE_AND_COSINE or lowering == Lowering.FRACTION_AND_WHOLE:
        scalar = call.overloaded.scalar
        return narrowed(b, scalar, unary(b.dag, op, widened(b, scalar, args[0])))
    return exponent_of(b, call.overloaded.scalar, call.result.members[1].type.scalar.bits, args[0])


cdef Node* elementary(Builder* b, Lowering lowering, const Call* call, Node** args) noexcept nogil:
    cdef const Type* scalar = call.overloaded.scalar
    dag = b.dag
    x = as_single(b, scalar, args[0])
    if has_constant_exponent(lowering, call):
        n = clamped_exponent(b, args[1])
        x = constant_power(dag, x, signed_value(n.imm, 32), call.flags)
    elif lowering == Lowering.POWI:
        x = integer_power(dag, x, clamped_exponent(b, args[1]))
    elif lowering == Lowering.POW:
        x = power(dag, x, as_single(b, scalar, args[1]))
    else:
        x = power_of_ten(dag, x) if lowering == Lowering.EXP10 else common_logarithm(dag, x)
    return convert(dag, Op.FPTRUNC, 16, x) if scalar == b.half else narrowed(b, scalar, x)


cdef Node* as_single(Builder* b, const Type* scalar, Node* x) noexcept nogil:
    """A double stays as it is."""
    return convert(b.dag, Op.FPEXT, 32, x) if scalar == b.half else widened(b, scalar, x)


cdef Node* exponent_of(Builder* b, const Type* scalar, uint32_t bits, Node* a) noexcept nogil:
    return resize(b.dag, Op.SEXT, bits, convert(b.dag, Op.FREXP_EXP, 32, widened(b, scalar, a)))


cdef Node* division_scale(Builder* b, Op op, uint32_t bits, Node** args) noexcept nogil:
    """The intrinsic takes the numerator, the denominator, and whether to scale the first."""
    return make3(b.dag, op, bits, args[0] if args[2].imm else args[1], args[1], args[0], 0)
