"""Builds loads, stores and allocas, and the accesses that other lowerings are made of."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport concat, constant, extract, make2
from gcnback._core.dag.node cimport Access, Node, Op, Scope
from gcnback._core.llvm.build.state cimport Builder, Kind, Type, Value
from gcnback._core.llvm.build.types cimport wrong_type
from gcnback._core.llvm.build.vocabulary cimport StatedOrdering, stated_ordering_text
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.errors cimport invalid

cdef struct Order:
    StatedOrdering ordering  # This is 0 unless the access is atomic.
    uint32_t position

# What an instruction states of its access.
cdef struct Stated:
    uint32_t alignment  # This is 0 if unstated.
    bint is_volatile
    Scope scope
    Order order

cdef extern Value build_load(
    Builder* b, Type* type, Value pointer, const Stated* stated
) noexcept nogil
cdef extern void build_store(
    Builder* b, Value value, Value pointer, const Stated* stated
) noexcept nogil
# The type of the count is NULL if there is none.
cdef extern Value build_alloca(
    Builder* b, Type* type, Value count, uint32_t alignment, uint32_t space
) noexcept nogil
cdef extern void place_late_allocas(Builder* b) noexcept nogil

# This sets the space and alignment of a plain access through a pointer of this type.
cdef extern void begin_access(
    Builder* b, Access* access, const Type* pointer, uint32_t alignment
) noexcept nogil
cdef extern void check_writable(Builder* b, const Type* pointer) noexcept nogil
# These move `bytes` bytes at `offset` from an address that `access` describes.
cdef extern Node* load_at(
    Builder* b, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil
cdef extern void store_at(
    Builder* b, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil
cdef extern void load_whole(Builder* b, Node* address, Access access, Value value) noexcept nogil
cdef extern void store_whole(Builder* b, Node* address, Access access, Value value) noexcept nogil
# This moves a pointer of any space on by an unsigned distance, within its object.
cdef extern Node* step_pointer(Builder* b, Node* pointer, Node* distance) noexcept nogil
# These move a whole value, in a private object that is aligned for it.
cdef extern void load_private(Builder* b, Node* address, Value value) noexcept nogil
cdef extern void store_private(Builder* b, Node* address, Value value) noexcept nogil
cdef extern Node* save_stack(Builder* b, const Type* pointer) noexcept nogil
cdef extern void restore_stack(Builder* b, Value pointer) noexcept nogil
# This gives the address, in `space`, of a new object on the stack.
cdef extern Node* new_frame_object(
    Builder* b, uint64_t size, uint32_t alignment, uint32_t space
) noexcept nogil


cdef inline void check_pointer(Builder* b, const char* user, Value pointer) noexcept nogil:
    if pointer.type.kind != Kind.POINTER:
        wrong_type(b, user, "a pointer", pointer.type)


cdef inline void forbid_ordering(
    Builder* b, const char* user, Order order, StatedOrdering banned
) noexcept nogil:
    if order.ordering == banned:
        invalid(order.position, b.arena.format(
            "%s cannot be '%s'", user, stated_ordering_text(banned)
        ))


cdef inline Node* offset_by(Builder* b, Node* address, uint64_t offset, int flags) noexcept nogil:
    if offset == 0:
        return address
    return make2(
        b.dag, Op.PTR_ADD, address.bits, address, constant(b.dag, address.bits, offset), 0, flags
    )


cdef inline Node* fat_offset(Builder* b, Node* pointer) noexcept nogil:
    return extract(b.dag, pointer, 0, 32)


cdef inline Node* with_fat_offset(Builder* b, Node* pointer, Node* offset) noexcept nogil:
    return concat(b.dag, offset, extract(b.dag, pointer, 32, pointer.bits - 32))


cdef inline Node* accessing(Node* n, Access access, uint64_t offset, uint32_t bytes) noexcept nogil:
    n.access = access
    n.access.size = bytes
    n.access.align_log2 = min(<uint32_t>access.align_log2, trailing_zeros(offset))
    return n
