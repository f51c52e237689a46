from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport binary, constant, convert, invert, leaf, resize, unary
from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport (
    EQ, GT, LT, NE, ORDERED, SIGNED, UNORDERED, Access, Node, Op, Ordering,
)
from gcnback._core.dag.rounding cimport fenced
from gcnback._core.llvm.build.body.atomics cimport update_as_intrinsic
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.memory cimport begin_access, load_at, restore_stack, save_stack
from gcnback._core.llvm.build.body.scalars cimport build_cast, compare, kept_in_place
from gcnback._core.llvm.build.constants cimport fill_blank
from gcnback._core.llvm.build.names cimport Name, is_named
from gcnback._core.llvm.build.state cimport Builder, Call, Value, is_float
from gcnback._core.llvm.build.types cimport flatten, integer_type, with_lanes
from gcnback._core.llvm.build.vocabulary cimport Cast, Update
from gcnback._core.llvm.intrinsics.signatures cimport operand, require_fit
from gcnback._core.target.abi.kernel cimport Abi
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    DEBUG_TRAP_ID = 3


cdef void first_operand(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    memcpy(out, call.operands[0].value.parts, call.result.parts * sizeof(out[0]))


cdef void constant_result(Builder* b, int value, Call* call, Node** out) noexcept nogil:
    out[0] = constant(b.dag, call.result.bits, value)


cdef void bare_effect(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    emit(b, <Op>op, 0, 0, NULL)


cdef void unknown_size(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """It is 0 where a lower bound is asked for, and else all ones."""
    out[0] = convert(b.dag, Op.SEXT, call.result.bits, invert(b.dag, operand(call, 1)))


cdef void as_cast(Builder* b, int kind, Call* call, Node** out) noexcept nogil:
    result = build_cast(b, <Cast>kind, call.operands[0].value, call.result, 0)
    memcpy(out, result.parts, call.result.parts * sizeof(out[0]))


cdef void as_atomicrmw(Builder* b, int kind, Call* call, Node** out) noexcept nogil:
    """Before bfloat was a type, the sums of bfloats took pairs of i16."""
    cdef Value data = call.operands[1].value
    if kind == Update.FADD and data.type == with_lanes(b, integer_type(b, 16), 2):
        data.type = with_lanes(b, b.bfloat, 2)
        flatten(b, data.type)
    update_as_intrinsic(b, <Update>kind, call.operands[0].value, data, Ordering.SEQ_CST, out)


cdef void as_relaxed_update(Builder* b, int kind, Call* call, Node** out) noexcept nogil:
    pointer, data = call.operands[0].value, call.operands[1].value
    update_as_intrinsic(b, <Update>kind, pointer, data, Ordering.MONOTONIC, out)


cdef int outcomes_named(Name name) noexcept nogil:
    """Gives 0 if the name is none of the six."""
    if is_named(&name, "eq") or is_named(&name, "ne"):
        return <int>EQ if name.text[0] == c"e" else <int>NE
    if name.length != 2 or name.text[0] not in b"lg" or name.text[1] not in b"te":
        return 0
    return (LT if name.text[0] == c"l" else GT) | (EQ if name.text[1] == c"e" else 0)


cdef int predicate_named(Name name, bint on_floats) noexcept nogil:
    if name.length != 3:
        return 0 if on_floats or outcomes_named(name) not in (EQ, NE) else outcomes_named(name)
    if on_floats and (is_named(&name, "ord") or is_named(&name, "uno")):
        return <int>ORDERED if name.text[0] == c"o" else <int>UNORDERED
    cdef int outcomes = outcomes_named(Name(name.text + 1, 2, 0))
    if outcomes and name.text[0] == c"u":
        return outcomes | (UNORDERED if on_floats else 0)
    if outcomes and name.text[0] == (c"o" if on_floats else c"s"):
        return outcomes | (0 if on_floats else SIGNED)
    return 0


cdef void as_comparison(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """The third operand spells the predicate."""
    cdef bint on_floats = is_float(call.overloaded)
    require_fit(b, call, call.operands[2].value.type == b.metadata_type)
    cdef uint32_t predicate = predicate_named(call.operands[2].text, on_floats), i
    require_fit(b, call, predicate != 0)
    for i in range(call.result.parts):
        x = kept_in_place(b, call.operands[0].value.parts[i])
        y = kept_in_place(b, call.operands[1].value.parts[i])
        out[i] = compare(b, call.overloaded.scalar, predicate, x, y, 0)


cdef void any_value(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    fill_blank(b, Value(call.result, out), False)


cdef void kept_apart(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """No operation before it is fused with one after it."""
    cdef uint32_t i
    for i in range(call.result.parts):
        out[i] = fenced(b.dag, b.block, call.operands[0].value.parts[i])


cdef void return_address(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """As in LLVM, those of outer frames are null."""
    if operand(call, 0).imm or b.function.is_kernel:
        out[0] = constant(b.dag, call.result.bits, 0)
    else:
        out[0] = resize(b.dag, Op.ZEXT, call.result.bits, leaf(b.dag, Op.RETURN_ADDRESS, 64, 0))


cdef void debug_trap(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """Only HSA has a handler for it, which goes on at once if no debugger is there."""
    if b.module.abi == Abi.HSA:
        trap = emit(b, Op.MACHINE_EFFECT, 0, 0, NULL)
        trap.imm = instruction_fields(Opcode.S_TRAP, DEBUG_TRAP_ID, False)


cdef void load_relative(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef Access access = Access(0, 0, 0, 0, 0, 0, 0)
    table = call.operands[0].value
    require_fit(b, call, call.result == table.type and table.type.bits == 64)
    begin_access(b, &access, table.type, 4)
    entry = binary(b.dag, Op.PTR_ADD, table.parts[0], resize(b.dag, Op.SEXT, 64, operand(call, 1)))
    distance = convert(b.dag, Op.SEXT, 64, load_at(b, entry, 0, 4, access))
    out[0] = unary(b.dag, Op.INT_TO_PTR, binary(b.dag, Op.ADD, table.parts[0], distance))


cdef void stack_top(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = save_stack(b, call.result)


cdef void reset_stack(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    restore_stack(b, call.operands[0].value)
