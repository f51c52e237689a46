"""The intrinsics on floats that the DAG has no operation for, made of those that it has."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern Node* round_to_integer(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* round_to_even(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* change_format(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* float_class(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* fractional_part(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* exponent_of(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* times_power_of_two(
    Builder* b, int _, const Call* call, Node** args
) noexcept nogil
# This applies `op` without the call's fast-math flags.
cdef extern Node* without_flags(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* sine_of(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* power_of_ten(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* common_logarithm(Builder* b, int _, const Call* call, Node** args) noexcept nogil
# The error grows with the size of y * log2(x), as it does in LLVM's expansion.
cdef extern Node* float_power(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* integer_power(Builder* b, int _, const Call* call, Node** args) noexcept nogil
# It is fused where that is faster.
cdef extern Node* product_plus(Builder* b, int _, const Call* call, Node** args) noexcept nogil
