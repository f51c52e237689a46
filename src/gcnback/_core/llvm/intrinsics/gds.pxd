"""What geometry stages count with: the global data share, and messages that are answered."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader, Value
from gcnback._core.llvm.intrinsics.signatures cimport Call
from gcnback._core.llvm.text.tokens cimport Token

# An atomicrmw in address space 2. It orders no other memory.
cdef extern void update_gds(
    Reader* r, Token kind, Node* address, Value value, Node** out
) noexcept nogil
# Lowerings of graphics_intrinsics.table:
cdef extern void count_in_order(Reader* r, int swaps, Call* call, Node** out) noexcept nogil
cdef extern void ask_by_message(Reader* r, int detail, Call* call, Node** out) noexcept nogil
cdef extern void await_export(Reader* r, int detail, Call* call, Node** out) noexcept nogil
