"""Lowers typed operations, on one element or on each, to the DAG's typeless ones."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Builder, Type, Value
from gcnback._core.llvm.build.vocabulary cimport Cast
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    FIRST_FREE_SPACE = 10

# This takes bits from parts that lie end to end. All but the last of those have one width.
cdef extern Node* gather(Builder* b, Node** parts, uint32_t offset, uint32_t bits) noexcept nogil
# This fills `out` with the elements of a scalar or vector that such parts hold.
cdef extern void scatter(Builder* b, Node** parts, const Type* type, Node** out) noexcept nogil

# As `make`, but it obeys the rounding mode if the program changes that.
cdef extern Node* rounded(
    Builder* b, Op op, uint32_t bits, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil
# Any other float computation passes its operands and its result through this, so that it does not
# move across a change of mode.
cdef extern Node* kept_in_place(Builder* b, Node* n) noexcept nogil
# These turn a bfloat into a float and back, and leave anything else as it is.
cdef extern Node* widened(Builder* b, const Type* scalar, Node* n) noexcept nogil
cdef extern Node* narrowed(Builder* b, const Type* scalar, Node* n) noexcept nogil
# The first operand and the result are of the type `scalar`. This may change `args`.
cdef extern Node* compute(
    Builder* b, Op op, const Type* scalar, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil
cdef extern Node* compute2(
    Builder* b, Op op, const Type* scalar, Node* x, Node* y, uint32_t flags
) noexcept nogil
cdef extern Node* compare(
    Builder* b, const Type* scalar, uint32_t predicate, Node* x, Node* y, uint32_t flags
) noexcept nogil
# This widens a 32-bit constant pointer, since the DAG never sees the short kind.
cdef extern Node* full_address(Builder* b, Node* low) noexcept nogil
cdef extern Node* cast_space(Builder* b, Node* pointer, uint32_t source, uint32_t to) noexcept nogil

cdef extern Value build_cast(
    Builder* b, Cast kind, Value source, Type* to, uint32_t flags
) noexcept nogil
# A constant expression stands in no block, and rounds to nearest in any mode.
cdef extern Value build_constant_cast(
    Builder* b, Cast kind, Value source, Type* to, uint32_t flags
) noexcept nogil


cdef inline uint32_t memory_of(uint32_t space) noexcept nogil:
    """As in LLVM, an address space that the target gives no meaning is global memory."""
    return <uint32_t>Space.GLOBAL if space >= FIRST_FREE_SPACE else space
