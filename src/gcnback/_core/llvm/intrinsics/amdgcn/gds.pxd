"""What waves count with: the global data share, counters, and messages that are answered."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Access, Node
from gcnback._core.llvm.build.state cimport Builder, Call

# These are for address space 2. The first two are as load_at and store_at of memory.pxd.
cdef extern Node* load_gds(
    Builder* b, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil
cdef extern void store_gds(
    Builder* b, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil
# This gives NULL if no instruction does that Atomic.
cdef extern Node* update_gds(
    Builder* b, Node* address, int atomic, Node* data, Access access
) noexcept nogil
cdef extern Node* exchange_gds(
    Builder* b, Node* address, Node* expected, Node* new, Access access
) noexcept nogil

cdef extern void count_in_order(Builder* b, int swaps, Call* call, Node** out) noexcept nogil
cdef extern void count_lanes(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void count_primitives(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void add_in_order(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void synchronize_waves(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void ask_by_message(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void await_export(Builder* b, int detail, Call* call, Node** out) noexcept nogil
