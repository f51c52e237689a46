"""p_waterfall: an instruction with a VGPR where it needs SGPRs.

Lowering makes it a loop that runs the instruction once for each value that the lanes have there.
Until then it is one instruction, so that no pass has to know that exec changes in it.

Its modifiers and its uses are the instruction's, and one more use holds the opcode. It defines the
instruction's result if that has one, SGPRs for each divergent use in turn, the three below, and
SCC. No definition shares a register with a use: a sample reads the lanes that are done.

A buffer load with a status is always wrapped so, since its result must be cleared beforehand.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr
from gcnback._core.target.isa.opcode cimport IN_VGPR, OpInfo

# Lane masks, counted back from the end of the definitions.
cdef enum:
    SAVED_EXEC = 2
    MATCHING = 3
    SPARE_MASK = 4


cdef inline uint32_t wrapped_opcode(const Instr* waterfall) noexcept nogil:
    return waterfall.uses[waterfall.use_count - 1].imm


cdef inline bint needs_scalars(const OpInfo* info, uint32_t use) noexcept nogil:
    return use < info.use_count and not info.uses[use].places & IN_VGPR
