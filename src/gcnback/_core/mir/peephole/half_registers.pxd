"""Has 16-bit instructions write a half of a register, where operands can name one."""
from gcnback._core.mir.ir cimport Function

# It comes after `fold_operands`, which makes 16-bit instructions read high halves.
cdef extern int use_half_registers(Function* function) noexcept nogil
