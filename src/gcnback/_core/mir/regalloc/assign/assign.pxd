"""Gives every operand its register, and sets the kernel's register counts."""
from gcnback._core.mir.ir cimport Function

# The function must be FITTED.
cdef extern void assign_registers(Function* function) noexcept nogil
