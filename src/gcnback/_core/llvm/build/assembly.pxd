"""Matches the constraints of inline assembly with its operands. Its text is not looked at here."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Name, Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call
from gcnback._core.module.module cimport Assembly

cdef struct Statement:
    Assembly assembly
    Name constraints
    uint32_t position  # of the constraints

# From `asm` to the constraints.
cdef extern void read_statement(Reader* r, Statement* statement) noexcept nogil
cdef extern void lower_statement(
    Reader* r, Statement* statement, Call* call, Node** out
) noexcept nogil
