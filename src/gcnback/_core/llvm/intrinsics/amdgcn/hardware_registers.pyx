from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport binary, concat, constant, convert, extract, icmp, pin, select
from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport EQ, OP_FLOAT, Node, Op, has_trait, is_const
from gcnback._core.dag.rounding cimport get_rounding, narrow_toward, set_rounding, write_mode
from gcnback._core.llvm.build.body.assembly cimport own_statement
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.names cimport is_named, starts_with
from gcnback._core.llvm.build.state cimport (
    Builder, Call, Kind, Operand, Type, c_string, is_float, lanes_of, shown,
)
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.amdgcn.lanes cimport ballot_of
from gcnback._core.llvm.intrinsics.signatures cimport (
    lacks_intrinsic, operand, operand_field, require_fit,
)
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.lane_modes cimport FP16_OVERFLOW, Start
from gcnback._core.target.isa.mode cimport Rounding, mode_bits_in
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

# s_getreg_b32 names a field by the register, the first bit << 6, and the width less one << 11.
cdef enum:
    SHORT_CYCLES = 29 | 19 << 11
    CYCLES_LOW = 29 | 31 << 11
    CYCLES_HIGH = 30 | 31 << 11
    FLOAT_MODE = 1 | 23 << 11
    ENVIRONMENT_MODE = 1 | 22 << 11
    EXCEPTION_FLAGS = 3 | 4 << 11

cdef enum:
    GET_REALTIME = 0x83  # This is a message.
    FLOAT_MODE_BITS = 0x87F3FF  # The others are for debuggers.
    TIES_AWAY = 4  # llvm.set.rounding has this direction too.


cdef Node* ask(Builder* b, uint32_t op, uint32_t field, uint32_t bits) noexcept nogil:
    n = emit(b, Op.MACHINE_EFFECT, bits, 0, NULL)
    n.imm = instruction_fields(op, field, False)
    return n


cdef Node* cycles_in_halves(Builder* b) noexcept nogil:
    """If the low half wraps between the readings, the moment at which it did will do."""
    before = ask(b, Opcode.S_GETREG_B32, CYCLES_HIGH, 32)
    low = ask(b, Opcode.S_GETREG_B32, CYCLES_LOW, 32)
    high = ask(b, Opcode.S_GETREG_B32, CYCLES_HIGH, 32)
    low = select(b.dag, icmp(b.dag, EQ, before, high), low, constant(b.dag, 32, 0))
    return concat(b.dag, low, high)


cdef void count_cycles(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    if has_opcode(b.dag.target, Opcode.S_MEMTIME):
        out[0] = ask(b, Opcode.S_MEMTIME, 0, 64)
    elif has(b.dag.target, Feature.WIDE_CYCLE_REGISTER):
        out[0] = cycles_in_halves(b)
    else:
        out[0] = convert(b.dag, Op.ZEXT, 64, ask(b, Opcode.S_GETREG_B32, SHORT_CYCLES, 32))


cdef void tell_time(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    if has_opcode(b.dag.target, Opcode.S_MEMREALTIME):
        out[0] = ask(b, Opcode.S_MEMREALTIME, 0, 64)
    elif has_opcode(b.dag.target, Opcode.S_SENDMSG_RTN_B64):
        out[0] = ask(b, Opcode.S_SENDMSG_RTN_B64, GET_REALTIME, 64)
    else:
        unsupported(b.dag.position, b.arena.format("%s has no steady clock", b.dag.target.name))


cdef bint may_see_overflow_mode(const Node* n) noexcept nogil:
    """The mode decides what a result of 16 bits or fewer becomes if it is too large."""
    return n.bits == 16 and (has_trait(n.op, OP_FLOAT) or n.op in (Op.SITOFP, Op.UITOFP)) or (
        n.op in (
            Op.MACHINE, Op.MATRIX, Op.MACHINE_EFFECT, Op.INLINE_ASM, Op.CALL, Op.CALL_INDIRECT,
            Op.TO_BFLOAT, Op.DIV_FIXUP, Op.ATOMIC, Op.BUFFER_ATOMIC,
        )
    )


cdef bint is_as_good_as_the_start(Builder* b) noexcept nogil:
    if b.label != b.entry or b.dag.kernel == NULL:
        return False
    for n in b.dag.nodes:
        if may_see_overflow_mode(n):
            return False
    return True


cdef void write_field(Builder* b, uint32_t field, Node* value) noexcept nogil:
    b.program.changes_float_mode |= mode_bits_in(field) != 0
    write_mode(b.dag, b.block, field, value)


cdef void set_register(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef uint32_t field = operand_field(call, 0, 16)
    value = operand(call, 1)
    cdef bint saturates = field == FP16_OVERFLOW and value.op == Op.CONST and value.imm & 1
    if not (saturates and saturate_from_the_start(b)):
        write_field(b, field, value)


cdef bint saturate_from_the_start(Builder* b) noexcept nogil:
    """A mode that holds throughout leaves the float operations free to move. Says if it can."""
    entry = b.dag.blocks[0]
    first = entry.body.first
    if b.program.changes_float_mode:
        return False
    if first != NULL and first.op == Op.START_LANES and first.imm == Start.START_SATURATING:
        return True
    if not is_as_good_as_the_start(b):
        return False
    pin(b.dag, entry, first, Op.START_LANES, 0, 0, NULL).imm = Start.START_SATURATING
    return True


# The whole mode, and the environment: that is the mode, and the exception flags in its high half.

cdef inline Node* mode_bits(Builder* b, Node* word, uint32_t mask) noexcept nogil:
    return binary(b.dag, Op.AND, word, constant(b.dag, 32, mask))


cdef void read_float_mode(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = mode_bits(b, ask(b, Opcode.S_GETREG_B32, FLOAT_MODE, 32), FLOAT_MODE_BITS)


cdef void change_float_mode(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    kept = mode_bits(b, ask(b, Opcode.S_GETREG_B32, FLOAT_MODE, 32), ~<uint32_t>FLOAT_MODE_BITS)
    stated = mode_bits(b, operand(call, 0), FLOAT_MODE_BITS)
    write_field(b, FLOAT_MODE, binary(b.dag, Op.OR, kept, stated))


cdef void read_environment(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    mode = ask(b, Opcode.S_GETREG_B32, ENVIRONMENT_MODE, 32)
    out[0] = concat(b.dag, mode, ask(b, Opcode.S_GETREG_B32, EXCEPTION_FLAGS, 32))


cdef void change_environment(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    write_field(b, ENVIRONMENT_MODE, extract(b.dag, operand(call, 0), 0, 32))
    write_field(b, EXCEPTION_FLAGS, extract(b.dag, operand(call, 0), 32, 32))


# Registers by name

cdef const char* register_name(Builder* b, const Call* call) noexcept nogil:
    """These are the names that LLVM takes."""
    cdef const Operand* stated = &call.operands[0]
    require_fit(b, call, stated.value.type == b.metadata_type)
    name = &stated.text
    cdef bint is_pair = is_named(name, "exec") or is_named(name, "flat_scratch")
    if call.overloaded.bits != (64 if is_pair else 32) or not (
        is_pair or is_named(name, "m0") or is_named(name, "exec_lo") or is_named(name, "exec_hi")
        or is_named(name, "flat_scratch_lo") or is_named(name, "flat_scratch_hi")
    ):
        invalid(stated.position, b.arena.format(
            "'%s' names no register of %u bits", shown(b, name), call.overloaded.bits
        ))
    return c_string(b, name)


cdef void read_named_register(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t bits = call.result.bits
    name = register_name(b, call)
    if not starts_with(&call.operands[0].text, "exec"):
        out[0] = own_statement(b, b.arena.format("s_mov_b%u $0, %s", bits, name), bits, NULL)
        return
    lanes = ballot_of(b, constant(b.dag, 1, 1), 64)
    out[0] = extract(b.dag, lanes, 32 if is_named(&call.operands[0].text, "exec_hi") else 0, bits)


cdef void write_named_register(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    value, name = operand(call, 1), register_name(b, call)
    own_statement(b, b.arena.format("s_mov_b%u %s, $0", value.bits, name), 0, value)


cdef void exiting_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    if has_opcode(b.dag.target, Opcode.S_WAIT_EVENT) or not has_opcode(b.dag.target, Opcode.EXPORT):
        lacks_intrinsic(b, call.callee, b.dag.position)  # An event orders the pixels there.
    out[0] = own_statement(b, "s_mov_b32 $0, src_pops_exiting_wave_id", 32, NULL)


# Rounding

cdef void read_rounding(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    out[0] = get_rounding(b.dag, b.block)


cdef void change_rounding(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    if is_const(operand(call, 0), TIES_AWAY):
        unsupported(b.dag.position, "the hardware has no mode that rounds ties away from zero")
    b.program.changes_float_mode = True
    set_rounding(b.dag, b.block, operand(call, 0))


cdef Rounding stated_rounding(Builder* b, const Operand* stated) noexcept nogil:
    if stated.value.type == b.metadata_type:
        if is_named(&stated.text, "round.tonearest"):
            return Rounding.TO_NEAREST
        if is_named(&stated.text, "round.upward"):
            return Rounding.UPWARD
        if is_named(&stated.text, "round.downward"):
            return Rounding.DOWNWARD
        if is_named(&stated.text, "round.towardzero"):
            return Rounding.TOWARD_ZERO
        if is_named(&stated.text, "round.tonearestaway"):
            unsupported(stated.position, "rounding ties away from zero is not supported")
    invalid(stated.position, 'expected a direction of rounding, such as metadata !"round.upward"')


cdef void narrow_as_stated(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef const Type* source = call.overloaded
    cdef const Type* to = call.result
    cdef Rounding direction = stated_rounding(b, &call.operands[1])
    cdef uint32_t i
    if not is_float(to) or lanes_of(to) != lanes_of(source) or to.scalar.bits >= source.scalar.bits:
        invalid(b.dag.position, b.arena.format(
            "'llvm.fptrunc.round' cannot convert %s to %s", spell(b, source), spell(b, to)
        ))
    op = Op.TO_BFLOAT if to.scalar.kind == Kind.BFLOAT else Op.FPTRUNC
    for i in range(to.parts):
        x = call.operands[0].value.parts[i]
        out[i] = narrow_toward(b.dag, b.block, op, to.scalar.bits, x, direction)
