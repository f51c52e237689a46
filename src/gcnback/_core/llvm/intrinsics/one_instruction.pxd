"""Lowers the intrinsics that stand for one instruction, which the DAG only passes along."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# Each refuses an opcode that the processor lacks.
cdef extern int require(Builder* b, uint32_t op, const Call* call) noexcept nogil
cdef extern void vector_instruction(
    Builder* b, uint32_t op, const Call* call, Node** out
) noexcept nogil
# A constant first operand becomes the instruction's 16-bit field, and a second one goes to m0.
cdef extern void scalar_instruction(
    Builder* b, uint32_t op, const Call* call, Node** out
) noexcept nogil
# Of integers with `bits` bits each. The operands are a, b, the addend and whether to saturate; in
# the mixed form each of a and b follows its signedness.
cdef extern Node* dot_product(
    Builder* b, uint32_t bits, bint is_signed, const Call* call
) noexcept nogil
