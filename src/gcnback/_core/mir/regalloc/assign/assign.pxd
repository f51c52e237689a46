"""Gives every operand its register, and sets the kernel's register counts."""
from gcnback._core.mir.ir cimport Function

# After `spill`.
cdef extern int assign_registers(Function* function) noexcept nogil
