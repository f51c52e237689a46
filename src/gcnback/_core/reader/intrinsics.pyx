from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.dag.graph cimport (
    binary, constant, convert, extract, icmp, leaf, make2, make3, resize, unary, undef,
)
from gcnback._core.dag.node cimport (
    EQ, GT, LT, NE, OP_FLOAT, SIGNED, UNORDERED, NodePointer, Op, has_trait,
)
from gcnback._core.isa.target cimport Family
from gcnback._core.reader.arguments cimport hidden_arguments
from gcnback._core.reader.blocks cimport emit
from gcnback._core.reader.expansions cimport (
    clamped_exponent, funnel_amount, saturating_cast, saturating_shift, signed_overflow, three_way,
    unsigned_overflow,
)
from gcnback._core.reader.lexer cimport shown
from gcnback._core.reader.scalars cimport (
    compare, compute, compute2, gather, narrowed, scatter, widened,
)
from gcnback._core.reader.signatures cimport (
    INTRINSICS, Lowering, Shape, check_signature, lowering_detail,
)
from gcnback._core.reader.state cimport Type, is_float, is_pointer
from gcnback._core.reader.transfers cimport Transfer, transfer
from gcnback._core.reader.types cimport count_parts, spell
from gcnback._core.support.errors cimport invalid

cdef enum:
    FIRST_INTEGER_PREDICATE = 32  # in LLVM's numbering: eq ne ugt uge ult ule sgt sge slt sle


cdef inline Node* operand(const Call* call, uint32_t index) noexcept nogil:
    return call.operands[index].value.parts[0]


cdef int lower_intrinsic(Reader* r, int row, Call* call, Node** out) except -1 nogil:
    cdef Lowering lowering = <Lowering>INTRINSICS[row].lowering
    cdef int detail = lowering_detail(row)
    check_signature(r, &INTRINSICS[row], call)
    check_operand_type(r, lowering, <Op>detail, call)
    count_parts(r, call.overloaded.parts)
    if lowering == Lowering.DROP:
        pass
    elif lowering == Lowering.EFFECT:
        emit(r, <Op>detail, 0, 0, NULL)
    elif lowering == Lowering.FIRST:
        memcpy(out, call.operands[0].value.parts, call.result.parts * sizeof(out[0]))
    elif lowering == Lowering.ZERO:
        out[0] = constant(r.dag, call.result.bits, 0)
    elif lowering == Lowering.WAVE_SIZE:
        out[0] = constant(r.dag, 32, r.dag.target.wave_size)
    elif lowering == Lowering.PRELOADED:
        out[0] = leaf(r.dag, Op.INPUT, call.result.bits, detail)
    elif lowering == Lowering.HIDDEN_ARGUMENTS:
        out[0] = hidden_arguments(r, r.function)
    elif lowering == Lowering.IN_SPACE:
        aperture = leaf(r.dag, Op.APERTURE, 32, detail)
        out[0] = icmp(r.dag, EQ, extract(r.dag, operand(call, 0), 32, 32), aperture)
    elif lowering == Lowering.COPY:
        lower_transfer(r, Transfer.COPYING, call)
    elif lowering == Lowering.MOVE:
        lower_transfer(r, Transfer.MOVING, call)
    elif lowering == Lowering.FILL:
        lower_transfer(r, Transfer.FILLING, call)
    elif lowering == Lowering.REDUCE:
        out[0] = reduce(r, <Op>detail, call)
    elif lowering == Lowering.BALLOT:
        out[0] = ballot(r, operand(call, 0), call.result.bits)
    elif lowering == Lowering.BALLOT_COMPARE:
        out[0] = ballot(r, stated_comparison(r, call), call.result.bits)
    elif lowering == Lowering.INVERSE_BALLOT:
        mask = resize(r.dag, Op.ZEXT, r.dag.target.wave_size, operand(call, 0))
        out[0] = convert(r.dag, Op.INVERSE_BALLOT, 1, mask)
    elif lowering == Lowering.LANES:
        cross_lanes(r, row, call, out)
    else:
        lower_each_element(r, lowering, detail, call, out)
    return 0


cdef int check_operand_type(
    Reader* r, Lowering lowering, Op op, const Call* call
) except -1 nogil:
    """What a signature cannot say."""
    cdef const Type* type = call.overloaded
    cdef bint is_wrong = False
    if lowering == Lowering.EACH and op == Op.BSWAP:
        is_wrong = type.scalar.bits % 16
    elif lowering == Lowering.EACH and op in (
        Op.EXP2_APPROX, Op.LOG2_APPROX, Op.SIN_TURNS, Op.COS_TURNS, Op.FMED3
    ):
        is_wrong = type.bits == 64
    elif lowering == Lowering.DIVISION_SCALE or lowering == Lowering.EACH and op == Op.DIV_FMAS:
        is_wrong = type.bits == 16
    elif lowering == Lowering.MASK_POINTER:
        is_wrong = not is_pointer(type) or operand(call, 0).bits != operand(call, 1).bits
    elif lowering == Lowering.ORDER and call.result.scalar.bits == 1:
        is_wrong, type = True, call.result
    if is_wrong:
        invalid(r.dag.position, r.arena.format(
            "'%s' does not exist for %s", shown(r, &call.callee.name), spell(r, type)
        ))
    return 0


cdef int lower_transfer(Reader* r, Transfer kind, const Call* call) except -1 nogil:
    cdef bint is_volatile = operand(call, 3).imm
    return transfer(r, kind, &call.operands[0], &call.operands[1], operand(call, 2), is_volatile)


cdef inline uint32_t flags_for(Op op, const Call* call) noexcept nogil:
    return call.flags if has_trait(op, OP_FLOAT) else 0


cdef Node* reduce(Reader* r, Op op, const Call* call) noexcept nogil:
    """From left to right, which is the order that floats need."""
    cdef Node** parts = call.operands[call.arity - 1].value.parts
    cdef uint32_t i
    total = operand(call, 0)
    for i in range(call.arity == 1, call.overloaded.parts):
        total = compute2(r, op, call.result, total, parts[i], flags_for(op, call))
    return total


# Element by element

cdef void lower_each_element(
    Reader* r, Lowering lowering, int detail, const Call* call, Node** out
) noexcept nogil:
    cdef uint32_t count = call.overloaded.parts, lane, i
    cdef Node* args[4]
    for lane in range(count):
        for i in range(call.arity):
            value = &call.operands[i].value
            args[i] = value.parts[lane if value.type.parts == count else 0]
        if call.result.parts > count:
            out[count + lane] = second_result(r, lowering, <Op>detail, call, args)
        out[lane] = first_result(r, lowering, detail, call, args)


cdef Node* first_result(
    Reader* r, Lowering lowering, int detail, const Call* call, Node** args
) noexcept nogil:
    cdef Op op = <Op>detail
    cdef const Type* scalar = call.overloaded.scalar
    cdef uint32_t bits = call.result.widths[0]
    dag = r.dag
    if lowering == Lowering.EACH:
        return compute(r, op, call.result.scalar, call.arity, args, flags_for(op, call))
    elif lowering == Lowering.UNARY:
        return unary(dag, op, args[0])
    elif lowering == Lowering.ORDER:
        return three_way(r, detail, bits, args[0], args[1])
    elif lowering == Lowering.FUNNEL:
        return make3(dag, op, bits, args[0], args[1], funnel_amount(r, args[2]), 0)
    elif lowering == Lowering.SATURATING_SHIFT:
        return saturating_shift(r, op, args[0], args[1])
    elif lowering == Lowering.SATURATING_CAST:
        return saturating_cast(r, op, scalar, bits, args[0])
    elif lowering == Lowering.ROUND_TO_INTEGER:
        return convert(dag, Op.FPTOSI, bits, unary(dag, op, widened(r, scalar, args[0])))
    elif lowering == Lowering.SCALE:
        return compute2(r, Op.LDEXP, scalar, args[0], clamped_exponent(r, args[1]), call.flags)
    elif lowering == Lowering.SPLIT_FLOAT:
        return narrowed(r, scalar, unary(dag, Op.FREXP_MANT, widened(r, scalar, args[0])))
    elif lowering == Lowering.EXPONENT:
        return exponent_of(r, scalar, bits, args[0])
    elif lowering == Lowering.CLASSIFY:
        return make2(dag, Op.FCLASS, 1, widened(r, scalar, args[0]), args[1], 0, 0)
    elif lowering == Lowering.DIVISION_SCALE:
        return division_scale(r, Op.DIV_SCALE, bits, args)
    elif lowering == Lowering.MASK_POINTER:  # an add, so that the pointer keeps its provenance
        change = binary(dag, Op.SUB, binary(dag, Op.AND, args[0], args[1]), args[0])
        return binary(dag, Op.PTR_ADD, args[0], change)
    return binary(dag, op, args[0], args[1])  # the value of an operation that may overflow


cdef Node* second_result(
    Reader* r, Lowering lowering, Op op, const Call* call, Node** args
) noexcept nogil:
    if lowering == Lowering.UNSIGNED_OVERFLOW:
        return unsigned_overflow(r, op, args[0], args[1])
    elif lowering == Lowering.SIGNED_OVERFLOW:
        return signed_overflow(r, op, args[0], args[1])
    elif lowering == Lowering.DIVISION_SCALE:
        return division_scale(r, Op.DIV_SCALE_FLAG, 1, args)
    return exponent_of(r, call.overloaded.scalar, call.result.members[1].type.scalar.bits, args[0])


cdef Node* exponent_of(Reader* r, const Type* scalar, uint32_t bits, Node* a) noexcept nogil:
    return resize(r.dag, Op.SEXT, bits, convert(r.dag, Op.FREXP_EXP, 32, widened(r, scalar, a)))


cdef Node* division_scale(Reader* r, Op op, uint32_t bits, Node** args) noexcept nogil:
    """The intrinsic takes the numerator, the denominator, and whether to scale the first."""
    return make3(r.dag, op, bits, args[0] if args[2].imm else args[1], args[1], args[0], 0)


# Across lanes

cdef Node* ballot(Reader* r, Node* condition, uint32_t bits) noexcept nogil:
    return resize(r.dag, Op.ZEXT, bits, emit(r, Op.BALLOT, r.dag.target.wave_size, 1, &condition))


cdef Node* stated_comparison(Reader* r, const Call* call) except NULL nogil:
    cdef uint64_t code = operand(call, 2).imm
    cdef uint32_t predicate
    if is_float(call.overloaded) and code < 16:
        predicate = (EQ if code & 1 else 0) | (GT if code & 2 else 0) | (LT if code & 4 else 0)
        predicate |= code & UNORDERED
    elif not is_float(call.overloaded) and code - FIRST_INTEGER_PREDICATE < 2:
        predicate = NE if code & 1 else EQ
    elif not is_float(call.overloaded) and code - FIRST_INTEGER_PREDICATE < 10:
        code -= FIRST_INTEGER_PREDICATE + 2
        predicate = (EQ if code & 1 else 0) | (LT if code & 2 else GT) | (SIGNED if code & 4 else 0)
    else:
        return undef(r.dag, 1)  # as LLVM does
    return compare(r, call.overloaded, predicate, operand(call, 0), operand(call, 1), 0)


cdef bint has_dpp_control(Family family, uint64_t control) noexcept nogil:
    if control <= 0xFF or control == 0x140 or control == 0x141:  # quads and mirrors
        return True
    if control < 0x130:  # shifts and rotates of a row
        return control & 15
    if family >= Family.GFX10_1:  # row_share and row_xmask
        return 0x150 <= control <= 0x16F
    if 0x150 <= control <= 0x15F:  # row_newbcast
        return family != Family.GFX9
    return control in (0x130, 0x134, 0x138, 0x13C, 0x142, 0x143)  # whole waves, and row_bcast


cdef uint64_t lane_controls(Reader* r, Op op, const Call* call) except? 0 nogil:
    """The constant operands, packed as ops.table says."""
    cdef uint32_t last = call.arity - 1
    cdef uint64_t control
    if op == Op.SWIZZLE:
        return operand(call, last).imm & 0xFFFF
    if op == Op.PERMLANE16 or op == Op.PERMLANEX16:
        return operand(call, last - 1).imm | operand(call, last).imm << 1
    if op != Op.DPP:
        return 0
    control = operand(call, last - 3).imm
    if not has_dpp_control(r.dag.target.family, control):
        invalid(call.operands[last - 3].position, r.arena.format(
            "%s lacks the control 0x%x of '%s'",
            r.dag.target.name, <uint32_t>control, shown(r, &call.callee.name),
        ))
    control |= (operand(call, last - 2).imm & 15) << 16 | (operand(call, last - 1).imm & 15) << 20
    return control | operand(call, last).imm << 24


cdef int cross_lanes(Reader* r, int row, const Call* call, Node** out) except -1 nogil:
    """One node for each 32 bits of the value."""
    cdef Op op = <Op>lowering_detail(row)
    cdef uint32_t total = call.result.parts * call.result.scalar.bits, count = (total + 31) // 32
    cdef Op extension = Op.ZEXT if total == 1 else Op.ANYEXT
    cdef uint64_t controls = lane_controls(r, op, call)
    cdef Node** words = r.arena.make[NodePointer](count)
    cdef Node* args[4]
    cdef uint32_t word, arity, i
    count_parts(r, count)
    for word in range(count):
        arity = op == Op.DPP and call.arity == 5  # mov.dpp has no old value
        if arity:
            args[0] = undef(r.dag, 32)
        for i in range(call.arity):
            if INTRINSICS[row].immediates >> i & 1:
                break
            args[arity] = operand(call, i)
            if INTRINSICS[row].operands[i] == Shape.OVERLOADED:
                piece = gather(
                    r, call.operands[i].value.parts, 32 * word, min(32U, total - 32 * word)
                )
                args[arity] = convert(r.dag, extension, 32, piece)
            arity += 1
        words[word] = emit(r, op, 32, arity, args)
        words[word].imm = controls
    scatter(r, words, call.result, out)
    return 0
