"""Lowers the buffer intrinsics, and accesses through fat pointers."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Access, Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void make_descriptor(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void buffer_access(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void scalar_buffer_load(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void pointer_into_lds(Builder* b, int is_async, Call* call, Node** out) noexcept nogil

# A fat pointer, of address space 7, is a 32-bit offset below a descriptor. These are as load_at and
# store_at of memory.pxd.
cdef extern Node* load_fat(
    Builder* b, Node* pointer, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil
cdef extern void store_fat(
    Builder* b, Node* pointer, uint64_t offset, Node* value, Access access
) noexcept nogil
# These give the old value, of 32 or 64 bits.
cdef extern Node* update_fat(
    Builder* b, Node* pointer, uint32_t opcode, Node* data, Access access
) noexcept nogil
cdef extern Node* exchange_fat(
    Builder* b, Node* pointer, Node* expected, Node* new, Access access
) noexcept nogil
