"""Expands p_waterfall (mir/waterfall.pxd) into a loop."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.code.function cimport Routine
from gcnback._core.mir.ir cimport Instr

# How lowering adds an ordinary instruction.
ctypedef void (*LowerInstr)(Lowering* lowering, const Instr* instr) noexcept nogil

# The blocks are not laid out yet, so a p_waterfall stands for the top of the loop, and another one
# for the branch back to it.
cdef extern void lower_waterfall(
    Lowering* lowering, const Instr* instr, LowerInstr lower
) noexcept nogil
# Splits the blocks at those marks.
cdef extern void close_waterfalls(Routine* routine) noexcept nogil
