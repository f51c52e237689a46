"""The mechanisms `instruction` and `scalar_instruction`. The DAG only passes their nodes along."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef struct Sources:
    uint32_t count
    uint32_t operands  # Each hexadecimal digit, from the lowest on, is a source's operand.

# This gives the opcode back, or refuses the call if the processor lacks it. So do the mechanisms.
cdef extern int require(Builder* b, uint32_t op, const Call* call) noexcept nogil
# The modifiers are as dag/modifiers.pxd places them.
cdef extern void vector_instruction(
    Builder* b, uint32_t op, uint64_t modifiers, Sources sources, const Call* call, Node** out
) noexcept nogil
# If that operand is true, this clamps a float result to [0, 1].
cdef extern void clamp_to_unit(
    Builder* b, const Call* call, uint32_t condition, Node** out
) noexcept nogil
cdef extern void scalar_instruction(
    Builder* b, uint32_t op, uint32_t immediate, Sources sources, const Call* call, Node** out
) noexcept nogil
# The operands are three sources and a truth table.
cdef extern void by_truth_table(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void flushing_mad(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void prefetch_data(Builder* b, int _, Call* call, Node** out) noexcept nogil
