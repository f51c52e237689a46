"""Where an access points, and whether two accesses may touch the same bytes."""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.node cimport (
    NOALIAS, OP_CONVERGENT, OP_EFFECT, OP_TERMINATOR, VOLATILE, Dag, Node, Op, has_trait,
)
from gcnback._core.dag.resources cimport only_reads_resource
from gcnback._core.support.arena cimport Vec

# It is `size` bytes at base + offset.
cdef struct Location:
    Node* base
    Node* origin  # It lies in this argument, frame object or global, unless that is NULL.
    int64_t offset
    uint32_t size
    uint32_t space

cdef struct Provenance:
    Node* origin
    bint is_known
    uint32_t search  # This is the latest to visit the node.

cdef struct Aliases:
    Dag* dag
    uint32_t search
    Vec[Provenance] provenance  # It is indexed by node id.
    Vec[Node*] visited

cdef extern Aliases* new_aliases(Dag* dag) noexcept nogil
cdef extern Node* origin_of(Aliases* aliases, Node* pointer) noexcept nogil
cdef extern Location locate(Aliases* aliases, const Node* n) noexcept nogil
# Both accesses must see the same values of their bases.
cdef extern bint may_overlap(Aliases* aliases, const Location* a, const Location* b) noexcept nogil


cdef inline bint differ_by_constant(const Location* a, const Location* b) noexcept nogil:
    return a.base == b.base and a.space == b.space


cdef inline bint is_noalias(const Node* origin) noexcept nogil:
    return origin != NULL and origin.op == Op.ARGUMENT and origin.flags & NOALIAS


cdef inline bint is_plain(const Node* n) noexcept nogil:
    """A load or store that is neither volatile nor atomic."""
    return n.op in (Op.LOAD, Op.STORE) and not (n.access.flags & VOLATILE or n.access.ordering)


cdef inline bint orders_memory(const Node* n) noexcept nogil:
    """Whether no access may move past a pinned node, wherever it points.

    A load through a descriptor orders nothing, but it may read what any store wrote.
    """
    if is_plain(n) or only_reads_resource(n) or has_trait(n.op, OP_TERMINATOR):
        return False
    return has_trait(n.op, OP_EFFECT) or not has_trait(n.op, OP_CONVERGENT)
