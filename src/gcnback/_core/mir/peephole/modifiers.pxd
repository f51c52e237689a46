"""Finds the source modifiers that can do the work of an operand's definition."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr, Operand
from gcnback._core.target.processor cimport Target

# Changes the modifiers of a long form so that use `index` may read `source` instead, if it can.
cdef extern bint absorb_definition(
    const Target* target, Instr* instr, uint32_t index, Operand* source
) noexcept nogil
