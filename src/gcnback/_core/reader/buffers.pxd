"""Lowers the buffer intrinsics, and accesses through fat pointers."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Access, Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

cdef int make_descriptor(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int buffer_access(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int scalar_buffer_load(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int pointer_into_lds(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int wait_for_copies(Reader* r, int detail, Call* call, Node** out) except -1 nogil

# A fat pointer, of address space 7, is a 32-bit offset below a descriptor. These are as load_at and
# store_at of memory.pxd.
cdef Node* load_fat(
    Reader* r, Node* pointer, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil
cdef void store_fat(
    Reader* r, Node* pointer, uint64_t offset, Node* value, Access access
) noexcept nogil
# These give the old value, of 32 or 64 bits. The Atomic is on integers, and is not nand.
cdef Node* update_fat(
    Reader* r, Node* pointer, int atomic, Node* data, Access access
) noexcept nogil
cdef Node* exchange_fat(
    Reader* r, Node* pointer, Node* expected, Node* new, Access access
) noexcept nogil
