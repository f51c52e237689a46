from libc.stdint cimport int64_t

from gcnback._core.dag.builder cimport leaf
from gcnback._core.dag.immediates cimport barrier_fields
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.support.bits cimport signed_value
from gcnback._core.support.errors cimport unsupported


cdef void half_barrier(Builder* b, int part, Call* call, Node** out) noexcept nogil:
    cdef int64_t number = signed_value(operand(call, 0).imm, operand(call, 0).bits)
    if not -16 <= number <= 64:  # the instruction takes only an inline constant
        unsupported(b.dag.position, b.arena.format("barrier number %lld", <long long>number))
    emit(b, Op.BARRIER, 0, 0, NULL).imm = barrier_fields(part, number)


cdef void wave_id(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = leaf(b.dag, Op.WAVE_ID, 32, 0)
