"""Finds the modifiers that can do the work of another instruction."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.ir cimport Instr, Operand
from gcnback._core.target.processor cimport Target

cdef extern from *:
    const uint64_t NO_CONSTANT "(~0ULL)"

# The constant that a use reads, folded yet or not, or NO_CONSTANT.
cdef extern uint64_t constant_held(const Operand* use) noexcept nogil
# If the instruction only clamps a value, tries to have that value's definition do so in its place.
cdef extern bint merge_clamp(const Target* target, Instr* instr) noexcept nogil
# Changes the modifiers of a long form so that use `index` may read `source` instead, if it can.
cdef extern bint absorb_definition(
    const Target* target, Instr* instr, uint32_t index, Operand* source
) noexcept nogil
