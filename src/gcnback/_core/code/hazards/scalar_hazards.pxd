"""Hazards on scalar registers that no distance cures."""
from gcnback._core.code.hazards.state cimport Watch
from gcnback._core.target.isa.inst cimport Inst

# Each appends the cures that must precede an instruction, and notes what that leaves behind.
cdef extern void guard_on_rdna1(Watch* w, const Inst* inst) noexcept nogil
cdef extern void guard_sgpr_reads(Watch* w, Inst** halves) noexcept nogil
