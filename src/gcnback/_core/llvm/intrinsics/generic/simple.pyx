from libc.string cimport memcpy

from gcnback._core.dag.builder cimport constant, convert, invert
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.atomics cimport update_as_intrinsic
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.memory cimport restore_stack, save_stack
from gcnback._core.llvm.build.body.scalars cimport build_cast
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.build.vocabulary cimport Cast, Update
from gcnback._core.llvm.intrinsics.signatures cimport operand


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
    update_as_intrinsic(b, <Update>kind, call.operands[0].value, call.operands[1].value, out)


cdef void stack_top(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    out[0] = save_stack(b, call.result)


cdef void reset_stack(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    restore_stack(b, call.operands[0].value)
