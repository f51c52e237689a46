from libc.stdint cimport UINT16_MAX, uint64_t

from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.target.isa.opcode cimport Opcode


cdef void schedule_hint(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """mir/schedule/hints.pxd reads the mask and the size, and needs no group's sync id."""
    cdef uint64_t mask = operand(call, 0).imm & UINT16_MAX, size = 0
    if op == Opcode.P_SCHED_GROUP:
        size = min(operand(call, 1).imm, <uint64_t>UINT16_MAX)
    emit(b, Op.SCHEDULE_HINT, 0, 0, NULL).imm = instruction_fields(op, mask, False) | size << 32


cdef void async_marker(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef uint64_t groups = operand(call, 0).imm if op == Opcode.P_ASYNC_WAIT else 0
    emit(b, Op.MACHINE_EFFECT, 0, 0, NULL).imm = instruction_fields(op, groups, False)
