"""What the calls of a pixel shader do, as far as it matters to helper lanes."""
from libc.stdint cimport uint8_t

from gcnback._core.dag.node cimport (
    OP_CONVERGENT, OP_EFFECT, OP_TERMINATOR, Dag, Node, Op, has_trait,
)
from gcnback._core.isa.kernel cimport Space

cdef enum Conduct:
    TAKES_DERIVATIVES = 1
    HAS_EFFECTS = 2

# By function index: the Conduct of each that the shader reaches, with all that it calls. NULL if
# there is none.
cdef uint8_t* find_conduct(Dag* shader) noexcept nogil


cdef inline uint8_t conduct_of(const Dag* dag, const uint8_t* table, const Node* n) noexcept nogil:
    """An indirect call may do what any of the shader's callees does."""
    if table == NULL or n.op != Op.CALL and n.op != Op.CALL_INDIRECT:
        return 0
    return table[n.imm if n.op == Op.CALL else dag.index]


cdef inline bint is_seen_outside(const Node* n) noexcept nogil:
    """Whether a node other than a call has an effect beyond its own lane's private memory."""
    if n.op == Op.EXPORT or n.op == Op.GDS:
        return True
    if n.op in (Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        return n.access.space != Space.PRIVATE
    if has_trait(n.op, OP_CONVERGENT) or has_trait(n.op, OP_TERMINATOR) or n.op == Op.FENCE:
        return False
    return has_trait(n.op, OP_EFFECT)
