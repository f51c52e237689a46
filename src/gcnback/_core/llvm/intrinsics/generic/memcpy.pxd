"""Lowers memcpy, memmove and memset: short ones to loads and stores, the rest to loops."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call, Operand

cdef enum Transfer:
    COPYING, MOVING, FILLING

# `source` is a pointer, or the byte to fill with.
cdef extern void transfer(
    Builder* b, Transfer kind, const Operand* to, const Operand* source, Node* size,
    bint is_volatile,
) noexcept nogil
cdef extern void lower_transfer(Builder* b, int kind, Call* call, Node** out) noexcept nogil
cdef extern void fill_with_pattern(Builder* b, int _, Call* call, Node** out) noexcept nogil
