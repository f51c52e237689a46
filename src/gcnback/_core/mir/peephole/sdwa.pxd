"""Has an instruction read a byte or a half of a register itself: by SDWA, or as v_fma_mix does."""
from gcnback._core.mir.ir cimport Instr
from gcnback._core.target.processor cimport Target

# Returns how many uses it changed. No other operand can be folded into the instruction afterwards.
cdef extern int read_fields(const Target* target, Instr* instr) noexcept nogil
