"""Matches the constraints of inline assembly with its operands. Its text is not looked at here."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Assembly, Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Name, Reader

cdef struct Statement:
    Assembly assembly
    Name constraints
    uint32_t position  # of the constraints

# From `asm` to the constraints.
cdef int read_statement(Reader* r, Statement* statement) except -1 nogil
cdef int lower_statement(Reader* r, Statement* statement, Call* call, Node** out) except -1 nogil
