"""Asserts the rules of ir.pxd and of the instruction tables, at any stage with both CFGs."""
from gcnback._core.mir.ir cimport Function

cdef extern void verify_mir(Function* function, bint scc_is_settled) noexcept nogil
# The same for MIR that a user wrote: a fault is `invalid` input.
cdef extern void validate_mir(Function* function) noexcept nogil
