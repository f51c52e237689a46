"""Intrinsics on one scalar that take several nodes."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Builder, Type

# Whether the add, sub or mul `op` wraps round.
cdef extern Node* unsigned_overflow(Builder* b, Op op, Node* x, Node* y) noexcept nogil
cdef extern Node* signed_overflow(Builder* b, Op op, Node* x, Node* y) noexcept nogil
# -1, 0 or 1. `sign` is SIGNED or 0.
cdef extern Node* three_way(
    Builder* b, uint32_t sign, uint32_t bits, Node* x, Node* y
) noexcept nogil
cdef extern Node* funnel_amount(Builder* b, Node* amount) noexcept nogil
# `back` is the right shift that undoes a left shift which lost nothing.
cdef extern Node* saturating_shift(Builder* b, Op back, Node* a, Node* amount) noexcept nogil
cdef extern Node* saturating_cast(
    Builder* b, Op op, const Type* scalar, uint32_t bits, Node* a
) noexcept nogil
# `args` are two factors and their number of fraction bits; `extension` tells their signedness.
cdef extern Node* fixed_product(
    Builder* b, Op extension, bint saturates, Node** args
) noexcept nogil
# The exponent of an ldexp in 32 bits.
cdef extern Node* clamped_exponent(Builder* b, Node* exponent) noexcept nogil
