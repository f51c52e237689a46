"""Asserts the rules of ir.pxd and of the instruction tables, at any stage with both CFGs."""
from gcnback._core.mir.ir cimport Function

cdef int verify_mir(Function* function, bint scc_is_settled) except -1 nogil
# The same for MIR that a user wrote: a fault is `invalid` input.
cdef int validate_mir(Function* function) except -1 nogil
