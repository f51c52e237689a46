"""Tells the hardware which ALU results an instruction is about to need."""
from gcnback._core.code.function cimport Routine

# Optional. It does nothing where the target has no s_delay_alu.
cdef extern int insert_delays(Routine* routine) noexcept nogil
