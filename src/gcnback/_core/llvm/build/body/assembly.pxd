"""Matches the constraints of inline assembly with its operands. Its text is not looked at here."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.module.module cimport Assembly

# The front end zeroes it, and sets the constraints and the text, position and side effects.
cdef struct Statement:
    Assembly assembly
    Name constraints
    uint32_t position  # of the constraints

cdef extern void lower_statement(
    Builder* b, Statement* statement, Call* call, Node** out
) noexcept nogil
# This gives the node of a statement whose operands are described already.
cdef extern Node* emit_statement(Builder* b, Assembly* assembly, Node** inputs) noexcept nogil
# This is for an intrinsic whose instructions no node stands for. `$0` is a scalar: a result of so
# many bits, or else the input. No access passes the statement.
cdef extern Node* own_statement(
    Builder* b, const char* text, uint32_t bits, Node* input
) noexcept nogil
