"""What geometry stages count with: the global data share, and messages that are answered."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader, Value
from gcnback._core.reader.tokens cimport Token

# An atomicrmw in address space 2. It orders no other memory.
cdef int update_gds(
    Reader* r, Token kind, Node* address, Value value, Node** out
) except -1 nogil
# Lowerings of graphics_intrinsics.table:
cdef int count_in_order(Reader* r, int swaps, Call* call, Node** out) except -1 nogil
cdef int ask_by_message(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int await_export(Reader* r, int detail, Call* call, Node** out) except -1 nogil
