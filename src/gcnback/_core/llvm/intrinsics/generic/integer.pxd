"""The intrinsics with integer results that take several nodes for each element."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern Node* swap_bytes(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* funnel_shift(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* mask_pointer(Builder* b, int _, const Call* call, Node** args) noexcept nogil
# This gives -1, 0 or 1. `sign` is SIGNED or 0.
cdef extern Node* three_way(Builder* b, int sign, const Call* call, Node** args) noexcept nogil
# These give the result of an add, sub or mul, and whether it wrapped round.
cdef extern Node* wrapped(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* unsigned_overflow(
    Builder* b, int op, const Call* call, Node** args
) noexcept nogil
cdef extern Node* signed_overflow(Builder* b, int op, const Call* call, Node** args) noexcept nogil
# `back` is the right shift that undoes a left shift which lost nothing.
cdef extern Node* saturating_shift(
    Builder* b, int back, const Call* call, Node** args
) noexcept nogil
# The operands are two factors and their number of fraction bits. `extension` gives their sign.
cdef extern Node* fixed_product(
    Builder* b, int extension, const Call* call, Node** args
) noexcept nogil
cdef extern Node* saturating_product(
    Builder* b, int extension, const Call* call, Node** args
) noexcept nogil
cdef extern Node* saturating_cast(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* fixed_quotient(
    Builder* b, int extension, const Call* call, Node** args
) noexcept nogil
cdef extern Node* saturating_quotient(
    Builder* b, int extension, const Call* call, Node** args
) noexcept nogil
cdef extern Node* carryless_product(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* plain_shift(Builder* b, int op, const Call* call, Node** args) noexcept nogil
