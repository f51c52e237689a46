"""Expands the pseudo-instructions that refer to the module: addresses and inline assembly."""
from gcnback._core.emit.lower_code cimport Lowering
from gcnback._core.emit.program cimport Routine
from gcnback._core.mir.ir cimport Instr

cdef void lower_address(Lowering* lowering, const Instr* instr) noexcept nogil
cdef int lower_assembly(Lowering* lowering, Routine* routine, const Instr* instr) except -1 nogil
