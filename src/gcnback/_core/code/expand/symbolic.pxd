"""Expands the pseudo-instructions that refer to the module: addresses and inline assembly."""
from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.code.function cimport Routine
from gcnback._core.mir.ir cimport Instr

cdef extern void lower_address(Lowering* lowering, const Instr* instr) noexcept nogil
cdef extern void lower_assembly(
    Lowering* lowering, Routine* routine, const Instr* instr
) noexcept nogil
