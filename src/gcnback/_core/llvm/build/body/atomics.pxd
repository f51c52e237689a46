"""Builds fences and atomic updates."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Access, Node, Ordering, Scope
from gcnback._core.llvm.build.body.memory cimport Order, Stated
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Type, Value
from gcnback._core.llvm.build.vocabulary cimport Update

# The name is that of a `syncscope`.
cdef extern Scope scope_named(Builder* b, Name name, uint32_t position) noexcept nogil
cdef extern void build_fence(Builder* b, Scope scope, Order order) noexcept nogil
cdef extern Value build_cmpxchg(
    Builder* b, Value pointer, Value old, Value new, const Stated* stated, Order failure
) noexcept nogil
cdef extern Value build_atomicrmw(
    Builder* b, Update kind, Value pointer, Value operand, const Stated* stated
) noexcept nogil
# This builds an atomicrmw for an intrinsic that names its instruction. It is at agent scope.
cdef extern void update_as_intrinsic(
    Builder* b, Update kind, Value pointer, Value operand, Ordering ordering, Node** out
) noexcept nogil

# These refuse a type or an alignment that no atomic access can have.
cdef extern uint32_t atomic_bytes(Builder* b, const Type* type) noexcept nogil
cdef extern Access atomic_access(
    Builder* b, const Stated* stated, const Type* pointer, const Type* type
) noexcept nogil
