"""Builds arithmetic, comparisons and selects, one element at a time. Casts are in scalars.pxd."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Op
from gcnback._core.llvm.build.state cimport Builder, Type, Value

# Fast-math flags belong only on a call, phi or select whose result holds floats.
cdef extern void check_fast_math(Builder* b, uint32_t flags, const Type* result) noexcept nogil
cdef extern Value build_integer_op(
    Builder* b, Op op, Value x, Value y, uint32_t flags
) noexcept nogil
# For fneg, `y` is `x` again.
cdef extern Value build_float_op(Builder* b, Op op, Value x, Value y, uint32_t flags) noexcept nogil
# The predicate is the DAG's.
cdef extern Value build_comparison(
    Builder* b, bint on_floats, uint32_t predicate, Value x, Value y, uint32_t flags
) noexcept nogil
cdef extern Value build_select(
    Builder* b, Value condition, Value x, Value y, uint32_t flags
) noexcept nogil
cdef extern Value build_freeze(Builder* b, Value value) noexcept nogil
