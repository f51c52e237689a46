from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport concat, constant, convert, icmp, pin, select
from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport EQ, OP_FLOAT, Node, Op, has_trait, is_const
from gcnback._core.dag.rounding cimport get_rounding, narrow_toward, set_rounding, write_mode
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.names cimport is_named
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Operand, Type, is_float, lanes_of
from gcnback._core.llvm.build.types cimport spell
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.lane_modes cimport FP16_OVERFLOW, Start
from gcnback._core.target.isa.mode cimport ROUNDING_BITS, Rounding, mode_bits_in
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

# s_getreg_b32 names a field by the register, the first bit << 6, and the width less one << 11.
cdef enum:
    SHORT_CYCLES = 29 | 19 << 11
    CYCLES_LOW = 29 | 31 << 11
    CYCLES_HIGH = 30 | 31 << 11

cdef enum:
    GET_REALTIME = 0x83  # This is a message.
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
    else:
        out[0] = ask(b, Opcode.S_SENDMSG_RTN_B64, GET_REALTIME, 64)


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


cdef void set_register(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef uint32_t field = operand(call, 0).imm & 0xFFFF
    value = operand(call, 1)
    if 0 < mode_bits_in(field) <= ROUNDING_BITS:
        b.program.changes_float_mode = True
        write_mode(b.dag, b.block, field, value)
    elif field == FP16_OVERFLOW and value.op == Op.CONST and value.imm & 1:
        saturate_from_the_start(b)
    else:
        unsupported(
            b.dag.position,
            "s.setreg is supported only to set the rounding, or to turn on the mode FP16_OVFL",
        )


cdef void saturate_from_the_start(Builder* b) noexcept nogil:
    """A mode that holds throughout leaves the float operations free to move."""
    entry = b.dag.blocks[0]
    first = entry.body.first
    if first != NULL and first.op == Op.START_LANES and first.imm == Start.START_SATURATING:
        return
    if not is_as_good_as_the_start(b):
        unsupported(
            b.dag.position,
            "s.setreg is supported only in the entry block of a kernel or a shader, before any "
            "call and any float operation with a narrow result",
        )
    pin(b.dag, entry, first, Op.START_LANES, 0, 0, NULL).imm = Start.START_SATURATING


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
