"""Decides which functions are compiled, and readies them and their calls for the convention.

Afterwards each compiled function has a dag.kernel. Every parameter, argument and returned value of
a call that stays is one dword, and a call's results are the call_result nodes straight after it.
Its operands are those for SGPRs, then those for VGPRs; plain loads and stores pass the rest.
"""
from gcnback._core.dag.node cimport Dag, Node, Op, Program, Signature

# Inlines first. The roots are the kernels, functions whose address is taken and, in a module with
# no kernel, the exported functions. Returns the number of calls inlined.
cdef extern int link_functions(Program* program) noexcept nogil
# Puts each indirect call in a loop that runs it once for each distinct address among the lanes.
# The CFG must not be simplified afterwards: that would move the call out of its loop.
cdef extern int serialize_indirect_calls(Dag* dag) noexcept nogil


cdef inline Signature* signature_of(Program* program, const Node* call) noexcept nogil:
    if call.op == Op.CALL:
        return &program.functions[call.imm].signature
    return &program.signatures[call.imm]
