"""What geometry stages count with: the global data share, and messages that are answered."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call, Value
from gcnback._core.llvm.build.vocabulary cimport Update

# This lowers an atomicrmw in address space 2. It orders no other memory.
cdef extern void update_gds(
    Builder* b, Update kind, Node* address, Value value, Node** out
) noexcept nogil

cdef extern void count_in_order(Builder* b, int swaps, Call* call, Node** out) noexcept nogil
cdef extern void ask_by_message(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void await_export(Builder* b, int detail, Call* call, Node** out) noexcept nogil
