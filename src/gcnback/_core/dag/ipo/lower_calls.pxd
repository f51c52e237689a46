"""Rewrites parameters, calls and returns as the calling convention passes them.

Afterwards every parameter, argument and returned value of a call is one dword, and a call's results
are the call_result nodes straight after it. Its operands are those for SGPRs, then those for VGPRs;
plain loads and stores pass the rest.
"""
from gcnback._core.dag.node cimport Program

# Returns the number of functions that call or are called.
cdef extern int lower_calls(Program* program) noexcept nogil
