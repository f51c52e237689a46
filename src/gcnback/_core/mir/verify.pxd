"""Asserts the rules of ir.pxd and of the instruction tables, at any stage."""
from gcnback._core.mir.ir cimport Function

cdef extern void verify_mir(Function* function, bint scc_is_settled) noexcept nogil
# This one is for MIR that has only its logical CFG yet.
cdef extern void verify_selected_mir(Function* function) noexcept nogil
# This one is for MIR that a user wrote: a fault is `invalid` input.
cdef extern void validate_mir(Function* function) noexcept nogil
