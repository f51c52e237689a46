"""Reads the instructions that touch memory. Each begins at its keyword."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.graph cimport constant, make2
from gcnback._core.dag.node cimport Access, Node, Op
from gcnback._core.reader.state cimport Reader, Type, Value
from gcnback._core.reader.tokens cimport Token

cdef int read_load(Reader* r, Value* result) except -1 nogil
cdef int read_store(Reader* r) except -1 nogil
cdef int read_alloca(Reader* r, Value* result) except -1 nogil
cdef int read_fence(Reader* r) except -1 nogil
cdef int read_atomicrmw(Reader* r, Value* result) except -1 nogil
cdef int read_cmpxchg(Reader* r, Value* result) except -1 nogil
# The atomicrmw `kind`, as LLVM reads the intrinsics that stood for it: seq_cst, at agent scope.
cdef int update_as_intrinsic(
    Reader* r, Token kind, Value pointer, Value operand, Node** out
) except -1 nogil

# Sets the space and alignment of a plain access through a pointer of this type.
cdef int begin_access(
    Reader* r, Access* access, const Type* pointer, uint32_t alignment
) except -1 nogil
cdef int check_writable(Reader* r, const Type* pointer) except -1 nogil
# `bytes` bytes at `offset` from an address that `access` describes.
cdef Node* load_at(
    Reader* r, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil
cdef void store_at(
    Reader* r, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil
# A whole value, in a private object that is aligned for it.
cdef void load_private(Reader* r, Node* address, Value value) noexcept nogil
cdef int store_private(Reader* r, Node* address, Value value) except -1 nogil
cdef Node* save_stack(Reader* r, const Type* pointer) except NULL nogil
cdef int restore_stack(Reader* r, Value pointer) except -1 nogil
# The address, in `space`, of a new object on the stack.
cdef Node* new_frame_object(
    Reader* r, uint64_t size, uint32_t alignment, uint32_t space
) except NULL nogil


cdef inline Node* offset_by(Reader* r, Node* address, uint64_t offset, int flags) noexcept nogil:
    if offset == 0:
        return address
    return make2(
        r.dag, Op.PTR_ADD, address.bits, address, constant(r.dag, address.bits, offset), 0, flags
    )
