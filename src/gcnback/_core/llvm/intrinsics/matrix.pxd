"""The lowerings of matrix_intrinsics.table."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

cdef extern void dense(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void sparse(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void wave(Reader* r, int op, Call* call, Node** out) noexcept nogil
# Each of A and B follows its signedness, and the last operand says whether to saturate.
cdef extern void integers(Reader* r, int op, Call* call, Node** out) noexcept nogil
# On gfx11 a 16-bit accumulator takes one half of each register, and the last operand says which.
# The other halves of the result are unspecified, or in the tied form those of C.
cdef extern void halves(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void tied_halves(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void from_bytes(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void to_bytes(Reader* r, int op, Call* call, Node** out) noexcept nogil
cdef extern void transposed(Reader* r, int op, Call* call, Node** out) noexcept nogil
