"""Expands the pseudo-instructions that refer to the module: addresses and inline assembly."""
from gcnback._core.emit.program cimport Routine
from gcnback._core.isa.inst cimport Inst
from gcnback._core.mir.ir cimport Instr
from gcnback._core.support.arena cimport Vec

cdef void lower_address(Routine* routine, const Instr* instr, Vec[Inst]* out) noexcept nogil
cdef int lower_assembly(Routine* routine, const Instr* instr, Vec[Inst]* out) except -1 nogil
