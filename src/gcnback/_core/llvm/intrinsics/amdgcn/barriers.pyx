from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.builder cimport binary, constant, convert, extract, leaf
from gcnback._core.dag.immediates cimport barrier_fields, instruction_fields
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.assembly cimport own_statement
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.build.types cimport NAMED_BARRIER_BYTES
from gcnback._core.llvm.intrinsics.amdgcn.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.support.bits cimport signed_value, trailing_zeros
from gcnback._core.support.errors cimport unsupported

cdef enum:
    BARRIER_FIELD_BITS = 6
    MEMBER_COUNT_AT = 16


cdef int stated_barrier(Builder* b, const Call* call) noexcept nogil:
    cdef int64_t number = signed_value(operand(call, 0).imm, operand(call, 0).bits)
    if not -16 <= number <= 64:  # the instruction takes only an inline constant
        unsupported(b.dag.position, b.arena.format("barrier number %lld", <long long>number))
    return number


cdef void half_barrier(Builder* b, int part, Call* call, Node** out) noexcept nogil:
    cdef int number = stated_barrier(b, call)
    emit(b, Op.BARRIER, 0, 0, NULL).imm = barrier_fields(part, number)


cdef void signal_and_ask(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """In a workgroup of one wave the instruction does nothing, so SCC must be set beforehand."""
    is_first = own_statement(b, b.arena.format(
        "s_cmp_eq_u32 0, 0\ns_barrier_signal_isfirst %d\ns_cselect_b32 $0, 1, 0",
        stated_barrier(b, call),
    ), 32, NULL)
    out[0] = extract(b.dag, is_first, 0, 1)


cdef Node* barrier_field(Builder* b, Node* word, uint32_t at) noexcept nogil:
    return convert(b.dag, Op.ZEXT, 32, extract(b.dag, word, at, BARRIER_FIELD_BITS))


cdef void named_barrier(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """m0 holds the number of the barrier, and above it the count of its members."""
    require(b, op, call)
    m0 = barrier_field(b, operand(call, 0), trailing_zeros(NAMED_BARRIER_BYTES))
    if call.arity == 2:
        members = barrier_field(b, operand(call, 1), 0)
        members = binary(b.dag, Op.SHL, members, constant(b.dag, 32, MEMBER_COUNT_AT))
        m0 = binary(b.dag, Op.OR, m0, members)
    emit(b, Op.WAVE_BARRIER, 0, 0, NULL)  # No access may pass it.
    n = emit(b, Op.MACHINE_EFFECT, call.result.bits, 1, &m0)
    n.imm = instruction_fields(op, 0, False)
    if n.bits:
        out[0] = n


cdef void wave_id(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = leaf(b.dag, Op.WAVE_ID, 32, 0)
