from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strlen

from gcnback._core.dag.builder cimport (
    append_arg, binary, concat, constant, convert, extract, icmp, invert, make2, new_phi, resize,
    select, unary, undef,
)
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.immediates cimport DppFields, dpp_immediate
from gcnback._core.dag.node cimport (
    EQ, GT, LT, NE, OP_ROWS, ORDERED, SIGNED, UNORDERED, Node, NodePointer, Op, arg,
)
from gcnback._core.llvm.build.body.blocks cimport add_block, emit
from gcnback._core.llvm.build.body.scalars cimport compare, compute2, gather, scatter
from gcnback._core.llvm.build.state cimport Builder, Call, is_float, shown
from gcnback._core.llvm.build.types cimport count_parts
from gcnback._core.llvm.intrinsics.lacks cimport processor_lacks
from gcnback._core.llvm.intrinsics.signatures cimport operand, operand_field, total_bits
from gcnback._core.support.bits cimport ones, sign_bit, trailing_zeros
from gcnback._core.target.abi.lane_modes cimport FETCHES_INACTIVE, OTHER_ROW, SOFT, Discard, Start
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    FIRST_INTEGER_PREDICATE = 32  # in LLVM's numbering: eq ne ugt uge ult ule sgt sge slt sle

# The controls of DPP. Those below the first permute each quad.
cdef enum:
    ROW_LANES = 16
    ROW_SHIFTS = 0x100
    WAVE_SHIFT_LEFT = 0x130
    WAVE_ROTATE_LEFT = 0x134
    WAVE_SHIFT_RIGHT = 0x138
    WAVE_ROTATE_RIGHT = 0x13C
    ROW_MIRROR = 0x140
    HALF_ROW_MIRROR = 0x141
    BROADCAST_15 = 0x142
    BROADCAST_31 = 0x143
    ROW_SHARE = 0x150
    ROW_XMASK = 0x160


cdef Node* ballot_of(Builder* b, Node* condition, uint32_t bits) noexcept nogil:
    return resize(b.dag, Op.ZEXT, bits, emit(b, Op.BALLOT, b.dag.target.wave_size, 1, &condition))


cdef Node* stated_comparison(Builder* b, const Call* call) noexcept nogil:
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
        return undef(b.dag, 1)  # as LLVM does
    return compare(b, call.overloaded, predicate, operand(call, 0), operand(call, 1), 0)


cdef void ballot_condition(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = ballot_of(b, operand(call, 0), call.result.bits)


cdef void ballot_comparison(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = ballot_of(b, stated_comparison(b, call), call.result.bits)


cdef void own_bit(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    mask = resize(b.dag, Op.ZEXT, b.dag.target.wave_size, operand(call, 0))
    out[0] = convert(b.dag, Op.INVERSE_BALLOT, 1, mask)


cdef bint has_dpp_control(const Target* target, uint64_t control) noexcept nogil:
    if control < ROW_SHIFTS or control == ROW_MIRROR or control == HALF_ROW_MIRROR:
        return True
    if control < WAVE_SHIFT_LEFT:
        return control % ROW_LANES != 0
    if ROW_SHARE <= control < ROW_XMASK and has(target, Feature.DPP_NEW_BROADCAST):
        return True
    if ROW_SHARE <= control < ROW_XMASK + ROW_LANES:
        return has(target, Feature.DPP_ROW_SHARE)
    if control in (
        WAVE_SHIFT_LEFT, WAVE_ROTATE_LEFT, WAVE_SHIFT_RIGHT, WAVE_ROTATE_RIGHT, BROADCAST_15,
        BROADCAST_31,
    ):
        return has(target, Feature.DPP_BROADCASTS)
    return False


cdef uint64_t lane_controls(Builder* b, Op op, const Call* call) noexcept nogil:
    """Packs the constant operands as dag/immediates.pxd says."""
    cdef uint32_t last = call.arity - 1
    cdef uint64_t control
    if op == Op.SWIZZLE:
        return operand(call, last).imm & 0xFFFF
    if op == Op.DPP8:
        return operand(call, last).imm & 0xFFFFFF
    if op == Op.PERMLANE16 or op == Op.PERMLANEX16:
        return operand(call, last - 1).imm | operand(call, last).imm << 1
    if op != Op.DPP:
        return 0
    control = operand(call, last - 3).imm
    if not has_dpp_control(b.dag.target, control):
        processor_lacks(call.operands[last - 3].position, b.arena.format(
            "%s lacks the control 0x%x of '%s'",
            b.dag.target.name, <uint32_t>control, shown(b, &call.callee.name),
        ))
    rows, banks = operand_field(call, last - 2, 4), operand_field(call, last - 1, 4)
    return dpp_immediate(DppFields(control, rows, banks, operand(call, last).imm))


cdef void each_word(Builder* b, Op op, uint64_t imm, const Call* call, Node** out) noexcept nogil:
    """Makes one node for each 32 bits of the value. Operands of another type go to all of them."""
    cdef uint32_t total = call.result.parts * call.result.scalar.bits, count = (total + 31) // 32
    cdef Op extension = Op.ZEXT if total == 1 else Op.ANYEXT
    cdef Node** words = b.arena.make[NodePointer](count)
    cdef Node* args[4]
    cdef uint32_t arity = strlen(OP_ROWS[<int>op].operands), word, i
    cdef uint32_t first = op == Op.DPP and call.arity == 5  # mov.dpp has no old value
    count_parts(b, count)
    if first:
        args[0] = undef(b.dag, 32)
    for word in range(count):
        for i in range(arity - first):
            value = call.operands[i].value
            args[first + i] = value.parts[0]
            if value.type == call.result:
                piece = gather(b, value.parts, 32 * word, min(32U, total - 32 * word))
                args[first + i] = convert(b.dag, extension, 32, piece)
        words[word] = emit(b, op, 32, arity, args)
        words[word].imm = imm
    scatter(b, words, call.result, out)


cdef void across(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    each_word(b, <Op>op, lane_controls(b, <Op>op, call), call, out)


cdef void in_existing_helpers(Builder* b, int unused, Call* call, Node** out) noexcept nogil:
    each_word(b, Op.WQM, SOFT, call, out)


cdef void permute_by_lane(Builder* b, int other_row, Call* call, Node** out) noexcept nogil:
    controls = lane_controls(b, Op.PERMLANE16, call) | (OTHER_ROW if other_row else 0)
    each_word(b, Op.PERMLANE_VAR, controls, call, out)


cdef void permute_from_any(Builder* b, int unused, Call* call, Node** out) noexcept nogil:
    each_word(b, Op.BPERMUTE, FETCHES_INACTIVE, call, out)


cdef void swap_rows(Builder* b, int other_row, Call* call, Node** out) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = operand(call, 0), operand(call, 1)
    both = emit(b, Op.PERMLANE_SWAP, 64, 2, args)
    both.imm = lane_controls(b, Op.PERMLANE16, call) | (OTHER_ROW if other_row else 0)
    out[0], out[1] = extract(b.dag, both, 0, 32), extract(b.dag, both, 32, 32)


cdef inline Node* on_lanes(Builder* b, Op op, Node* x, Node* y) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = x, y
    return emit(b, op, 32, 1 if y == NULL else 2, args)


cdef Node* from_lane(Builder* b, Node* word, Node* lane) noexcept nogil:
    """Where ds_bpermute stays within 32 lanes, it runs on the swapped halves of the wave too."""
    dag, target = b.dag, b.dag.target
    cdef bint has_halves = target.wave_size == 64 and has(target, Feature.HALF_WAVE_PERMUTES)
    if not has_opcode(target, Opcode.V_PERMLANE64_B32 if has_halves else Opcode.DS_BPERMUTE_B32):
        return on_lanes(b, Op.READLANE, word, lane)
    address = binary(dag, Op.SHL, lane, constant(dag, 32, 2))
    near = on_lanes(b, Op.BPERMUTE, address, word)
    if not has_halves:
        return near
    address = on_lanes(b, Op.SET_INACTIVE, address, undef(dag, 32))
    swapped = on_lanes(b, Op.PERMLANE64, on_lanes(b, Op.SET_INACTIVE, word, undef(dag, 32)), NULL)
    far = on_lanes(b, Op.WWM, on_lanes(b, Op.BPERMUTE, address, swapped), NULL)
    is_upper = convert(dag, Op.INVERSE_BALLOT, 1, constant(dag, 64, ~ones(32)))
    is_far = binary(dag, Op.XOR, is_upper, extract(dag, lane, trailing_zeros(32), 1))
    return select(dag, is_far, far, near)


cdef void shuffle_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t total = total_bits(call.result), count = (total + 31) // 32, i
    cdef Node** words = b.arena.make[NodePointer](count)
    for i in range(count):
        piece = gather(b, call.operands[0].value.parts, 32 * i, min(32U, total - 32 * i))
        words[i] = from_lane(b, convert(b.dag, Op.ZEXT, 32, piece), operand(call, 1))
    scatter(b, words, call.result, out)


# Pixels

cdef void quad_condition(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Node* condition = NULL
    if call.arity:
        condition = operand(call, 0)
    out[0] = emit(b, <Op>op, 1, call.arity, &condition)


cdef Node* opposite(Builder* b, Node* condition) noexcept nogil:
    """A predicate is a set of outcomes, so its complement is exact for NaN too."""
    if condition.op != Op.FCMP and condition.op != Op.ICMP:
        return invert(b.dag, condition)
    cdef uint64_t outcomes = ORDERED | UNORDERED if condition.op == Op.FCMP else ORDERED
    x, y = arg(condition, 0), arg(condition, 1)
    return make2(b.dag, condition.op, 1, x, y, condition.imm ^ outcomes, condition.flags)


cdef void discard(Builder* b, int demotes, Call* call, Node** out) noexcept nogil:
    cdef Node* leaves = opposite(b, operand(call, 0))
    emit(b, Op.DISCARD, 0, 1, &leaves).imm = Discard.DEMOTE if demotes else Discard.KILL


cdef void start_lanes(Builder* b, int from_input, Call* call, Node** out) noexcept nogil:
    cdef Node* source = operand(call, 0)
    start = emit(b, Op.START_LANES, 0, 1, &source)
    start.imm = Start.START_WITH_MASK
    if from_input:
        start.imm = Start.START_WITH_COUNT | (operand(call, 1).imm & 31) << 8


# Reductions

cdef Node* read_lane(Builder* b, Node* value, Node* lane) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = extract(b.dag, value, 0, 32), lane
    low = emit(b, Op.READLANE, 32, 2, args)
    if value.bits == 32:
        return low
    args[0] = extract(b.dag, value, 32, 32)
    return concat(b.dag, low, emit(b, Op.READLANE, 32, 2, args))


cdef uint64_t identity(Op op, uint32_t bits) noexcept nogil:
    if op == Op.FMIN or op == Op.FMAX:
        return sign_bit(bits) - 1  # This is a quiet NaN.
    if op == Op.FADD:
        return sign_bit(bits)
    if op == Op.SMIN or op == Op.SMAX:
        return sign_bit(bits) - (op == Op.SMIN)
    return ~0ULL if op == Op.UMIN or op == Op.AND else 0


cdef void reduce_wave(Builder* b, int operation, Call* call, Node** out) noexcept nogil:
    """It is a scalar loop over the active lanes."""
    cdef Op op = <Op>operation
    dag, value = b.dag, operand(call, 0)
    active = ballot_of(b, constant(dag, 1, 1), dag.target.wave_size)
    loop, done = add_block(b, b.label), add_block(b, b.label)
    jump(dag, b.block, loop)
    b.block = loop
    left, total = new_phi(dag, loop, active.bits), new_phi(dag, loop, value.bits)
    lane = extract(dag, unary(dag, Op.CTTZ, left), 0, 32)
    result = compute2(b, op, call.result, total, read_lane(b, value, lane), 0)
    rest = binary(dag, Op.AND, left, binary(dag, Op.SUB, left, constant(dag, left.bits, 1)))
    branch(dag, loop, icmp(dag, NE, rest, constant(dag, left.bits, 0)), loop, done)
    append_arg(dag, left, active)
    append_arg(dag, left, rest)
    append_arg(dag, total, constant(dag, value.bits, identity(op, value.bits)))
    append_arg(dag, total, result)
    b.block, out[0] = done, result
