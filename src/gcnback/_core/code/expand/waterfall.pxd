"""Expands p_waterfall (mir/waterfall.pxd) into a loop."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr

# How lowering adds an ordinary instruction.
ctypedef void (*LowerInstr)(Lowering* lowering, const Instr* instr) noexcept nogil

cdef extern void lower_waterfall(
    Lowering* lowering, const Instr* instr, LowerInstr lower
) noexcept nogil
