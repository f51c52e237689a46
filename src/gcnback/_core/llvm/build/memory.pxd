"""Reads the instructions that touch memory. Each begins at its keyword."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant, make2
from gcnback._core.dag.node cimport Access, Node, Op
from gcnback._core.llvm.build.state cimport Reader, Type, Value
from gcnback._core.llvm.text.tokens cimport Token

cdef extern void read_load(Reader* r, Value* result) noexcept nogil
cdef extern void read_store(Reader* r) noexcept nogil
cdef extern void read_alloca(Reader* r, Value* result) noexcept nogil
cdef extern void read_fence(Reader* r) noexcept nogil
cdef extern void read_atomicrmw(Reader* r, Value* result) noexcept nogil
cdef extern void read_cmpxchg(Reader* r, Value* result) noexcept nogil
# The atomicrmw `kind`, as LLVM reads the intrinsics that stood for it: seq_cst, at agent scope.
cdef extern void update_as_intrinsic(
    Reader* r, Token kind, Value pointer, Value operand, Node** out
) noexcept nogil

# Sets the space and alignment of a plain access through a pointer of this type.
cdef extern void begin_access(
    Reader* r, Access* access, const Type* pointer, uint32_t alignment
) noexcept nogil
cdef extern void check_writable(Reader* r, const Type* pointer) noexcept nogil
# `bytes` bytes at `offset` from an address that `access` describes.
cdef extern Node* load_at(
    Reader* r, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil
cdef extern void store_at(
    Reader* r, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil
# A whole value, in a private object that is aligned for it.
cdef extern void load_private(Reader* r, Node* address, Value value) noexcept nogil
cdef extern void store_private(Reader* r, Node* address, Value value) noexcept nogil
cdef extern Node* save_stack(Reader* r, const Type* pointer) noexcept nogil
cdef extern void restore_stack(Reader* r, Value pointer) noexcept nogil
# The address, in `space`, of a new object on the stack.
cdef extern Node* new_frame_object(
    Reader* r, uint64_t size, uint32_t alignment, uint32_t space
) noexcept nogil


cdef inline Node* offset_by(Reader* r, Node* address, uint64_t offset, int flags) noexcept nogil:
    if offset == 0:
        return address
    return make2(
        r.dag, Op.PTR_ADD, address.bits, address, constant(r.dag, address.bits, offset), 0, flags
    )
