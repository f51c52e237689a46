"""Variadic functions. The extra arguments lie in the caller's frame, and one more points there."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call, Type, Value

cdef enum:
    VARIADIC_ALIGNMENT = 4

# These two take the operands from `first` on. The address is private.
cdef extern uint64_t variadic_bytes(Builder* b, const Call* call, uint32_t first) noexcept nogil
cdef extern void store_variadic(
    Builder* b, const Call* call, uint32_t first, Node* address
) noexcept nogil

cdef extern Value build_va_arg(Builder* b, Value list, Type* type) noexcept nogil
cdef extern void start_arguments(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void copy_argument_list(Builder* b, int _, Call* call, Node** out) noexcept nogil
