"""The arithmetic that is neither one operation of the DAG nor always one instruction."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern Node* clamped_to_finite(
    Builder* b, int op, const Call* call, Node** args
) noexcept nogil
cdef extern Node* relaxed_quotient(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* division_scale(Builder* b, int _, const Call* call, Node** args) noexcept nogil
cdef extern Node* division_flag(Builder* b, int _, const Call* call, Node** args) noexcept nogil
# The operands are two vectors of integers with `bits` bits each, the addend, and whether to
# saturate. The product is spelled out where the processor has no instruction for it.
cdef extern void unsigned_dot(Builder* b, int bits, Call* call, Node** out) noexcept nogil
cdef extern void signed_dot(Builder* b, int bits, Call* call, Node** out) noexcept nogil
cdef extern Node* narrow_product(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* zero_if_infinite(Builder* b, int op, const Call* call, Node** args) noexcept nogil
cdef extern Node* bounded_below(Builder* b, int op, const Call* call, Node** args) noexcept nogil
