"""Matrix products, and the conversions and loads that feed them."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void dense(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void sparse(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void wave(Builder* b, int op, Call* call, Node** out) noexcept nogil
# Each of A and B follows its signedness, and the last operand says whether to saturate.
cdef extern void integers(Builder* b, int op, Call* call, Node** out) noexcept nogil
# On gfx11 a 16-bit accumulator takes one half of each register, and the last operand says which.
# The other halves of the result are unspecified, or in the tied form those of C.
cdef extern void halves(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void tied_halves(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void from_bytes(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void transposed(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void scaled(Builder* b, int op, Call* call, Node** out) noexcept nogil
