from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport binary, make
from gcnback._core.dag.floats cimport float_like
from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport kept_in_place, scatter
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.intrinsics.signatures cimport (
    lacks_intrinsic, operand, operand_field, total_bits, whole_operand,
)
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode, op_info


cdef int require(Builder* b, uint32_t op, const Call* call) noexcept nogil:
    if not has_opcode(b.dag.target, op):
        lacks_intrinsic(b, call.callee, b.dag.position)
    return op


cdef void vector_instruction(
    Builder* b, uint32_t op, uint64_t modifiers, Sources sources, const Call* call, Node** out
) noexcept nogil:
    cdef Node* args[4]
    cdef uint32_t i
    require(b, op, call)
    for i in range(sources.count):
        args[i] = kept_in_place(b, whole_operand(b, call, sources.operands >> 4 * i & 15))
    n = make(b.dag, Op.MACHINE, total_bits(call.result), sources.count, args, op | modifiers, 0)
    n = kept_in_place(b, n)
    scatter(b, &n, call.result, out)


cdef void clamp_to_unit(
    Builder* b, const Call* call, uint32_t condition, Node** out
) noexcept nogil:
    if operand(call, condition).imm:
        out[0] = binary(b.dag, Op.FMAX, out[0], float_like(b.dag, out[0], 0))
        out[0] = binary(b.dag, Op.FMIN, out[0], float_like(b.dag, out[0], 1))


cdef void scalar_instruction(
    Builder* b, uint32_t op, uint32_t immediate, Sources sources, const Call* call, Node** out
) noexcept nogil:
    cdef Node* args[2]
    cdef uint32_t i
    if total_bits(call.result) == 64 and op_info(op).for_wave64:
        op = op_info(op).for_wave64
    require(b, op, call)
    for i in range(sources.count):
        args[i] = operand(call, sources.operands >> 4 * i & 15)
    n = emit(b, Op.MACHINE_EFFECT, total_bits(call.result), sources.count, args)
    n.imm = instruction_fields(op, immediate, False)
    if n.bits:
        scatter(b, &n, call.result, out)


cdef void by_truth_table(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    immediate = instruction_fields(0, operand_field(call, 3, 8), False)
    vector_instruction(b, op, immediate, Sources(3, 0x210), call, out)


cdef void flushing_mad(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    op = Opcode.V_MAD_F32 if call.result.bits == 32 else Opcode.V_MAD_F16
    if op == Opcode.V_MAD_F16 and has_opcode(b.dag.target, Opcode.V_MAD_LEGACY_F16):
        op = Opcode.V_MAD_LEGACY_F16  # The other keeps the high half of its register.
    vector_instruction(b, op, 0, Sources(3, 0x210), call, out)


cdef void prefetch_data(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """It fills the scalar cache, which only global memory passes."""
    if operand(call, 0).bits == 64:
        scalar_instruction(b, Opcode.S_PREFETCH_DATA, 0, Sources(2, 0x10), call, out)
