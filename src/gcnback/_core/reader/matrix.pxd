"""The lowerings of matrix_intrinsics.table."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

cdef int dense(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int sparse(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int wave(Reader* r, int op, Call* call, Node** out) except -1 nogil
# Each of A and B follows its signedness, and the last operand says whether to saturate.
cdef int integers(Reader* r, int op, Call* call, Node** out) except -1 nogil
# On gfx11 a 16-bit accumulator takes one half of each register, and the last operand says which.
# The other halves of the result are unspecified, or in the tied form those of C.
cdef int halves(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int tied_halves(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int from_bytes(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int to_bytes(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int transposed(Reader* r, int op, Call* call, Node** out) except -1 nogil
