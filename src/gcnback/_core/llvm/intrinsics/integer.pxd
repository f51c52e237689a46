"""Intrinsics on one scalar that take several nodes."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Reader, Type

# Whether the add, sub or mul `op` wraps round.
cdef extern Node* unsigned_overflow(Reader* r, Op op, Node* a, Node* b) noexcept nogil
cdef extern Node* signed_overflow(Reader* r, Op op, Node* a, Node* b) noexcept nogil
# -1, 0 or 1. `sign` is SIGNED or 0.
cdef extern Node* three_way(
    Reader* r, uint32_t sign, uint32_t bits, Node* a, Node* b
) noexcept nogil
cdef extern Node* funnel_amount(Reader* r, Node* amount) noexcept nogil
# `back` is the right shift that undoes a left shift which lost nothing.
cdef extern Node* saturating_shift(Reader* r, Op back, Node* a, Node* amount) noexcept nogil
cdef extern Node* saturating_cast(
    Reader* r, Op op, const Type* scalar, uint32_t bits, Node* a
) noexcept nogil
# `args` are two factors and their number of fraction bits; `extension` tells their signedness.
cdef extern Node* fixed_product(Reader* r, Op extension, bint saturates, Node** args) noexcept nogil
# The exponent of an ldexp in 32 bits.
cdef extern Node* clamped_exponent(Reader* r, Node* exponent) noexcept nogil
