"""The mechanism `each`, which lowers an intrinsic one element at a time."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef enum:
    MOST_ELEMENT_OPERANDS = 4

# It gives one element of a result. `args` has that element of each operand, and may be changed.
ctypedef Node* (*ElementLowering)(
    Builder* b, int detail, const Call* call, Node** args
) noexcept nogil

# `second` is NULL unless the result is a pair.
cdef extern void each_element(
    Builder* b, ElementLowering first, ElementLowering second, int detail, const Call* call,
    Node** out,
) noexcept nogil
cdef extern Node* same_operation(Builder* b, int op, const Call* call, Node** args) noexcept nogil
# The other operands only say when the result may be poison.
cdef extern Node* on_first_operand(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern void reduce_vector(Builder* b, int op, Call* call, Node** out) noexcept nogil


cdef inline uint32_t element_bits(const Call* call) noexcept nogil:
    """Gives the width of an element of the result, or of the first of a pair."""
    return call.result.widths[0]
