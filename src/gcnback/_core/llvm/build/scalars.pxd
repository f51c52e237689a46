"""Lowers typed operations, on one element or on each, to the DAG's typeless ones."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.state cimport Reader, Type, Value
from gcnback._core.llvm.text.tokens cimport Token

# `bits` bits from `offset` on, of parts that lie end to end. All but the last have one width.
cdef extern Node* gather(Reader* r, Node** parts, uint32_t offset, uint32_t bits) noexcept nogil
# Fills `out` with the elements of a scalar or vector that such parts hold.
cdef extern void scatter(Reader* r, Node** parts, const Type* type, Node** out) noexcept nogil

# A bfloat as a float; anything else as it is.
cdef extern Node* widened(Reader* r, const Type* scalar, Node* n) noexcept nogil
cdef extern Node* narrowed(Reader* r, const Type* scalar, Node* n) noexcept nogil
# An operation whose first operand and result are of the type `scalar`. It may change `args`.
cdef extern Node* compute(
    Reader* r, Op op, const Type* scalar, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil
cdef extern Node* compute2(
    Reader* r, Op op, const Type* scalar, Node* a, Node* b, uint32_t flags
) noexcept nogil
cdef extern Node* compare(
    Reader* r, const Type* scalar, uint32_t predicate, Node* a, Node* b, uint32_t flags
) noexcept nogil
# Of a 32-bit constant pointer, in the constant space. The DAG never sees the short kind.
cdef extern Node* full_address(Reader* r, Node* low) noexcept nogil
cdef extern Node* cast_space(Reader* r, Node* pointer, uint32_t source, uint32_t to) noexcept nogil
# Checks the types too.
cdef extern Node** cast(
    Reader* r, Token kind, Value source, Type* to, uint32_t flags
) noexcept nogil
