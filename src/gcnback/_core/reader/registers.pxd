"""The hardware registers that a program may name: the clocks, and one bit of the mode."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

# Lowerings of register_intrinsics.table:
cdef int count_cycles(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int tell_time(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int set_register(Reader* r, int detail, Call* call, Node** out) except -1 nogil
