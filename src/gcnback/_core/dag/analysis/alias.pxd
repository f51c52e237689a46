"""Where an access points, and whether two accesses may touch the same bytes."""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.node cimport (
    NOALIAS, OP_CONVERGENT, OP_EFFECT, OP_TERMINATOR, VOLATILE, Block, Dag, Node, Op, has_trait,
)
from gcnback._core.dag.resources cimport only_reads_resource
from gcnback._core.module.alias_tags cimport AliasTag
from gcnback._core.support.arena cimport Vec

# It is `size` bytes at base + offset.
cdef struct Location:
    Node* base
    Node* origin  # It lies in this argument, frame object or global, unless that is NULL.
    int64_t offset
    uint32_t size
    uint32_t space
    const AliasTag* tag  # It is NULL if nothing is promised.
    uint32_t instance  # This tells the copies of its scopes apart.
    const Block* block  # Local scopes hold in one run of this. NULL stands for any run.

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
# Both accesses must see the same values of their bases. If they may be in different iterations of a
# loop, clear the `block` of one.
cdef extern bint may_overlap(Aliases* aliases, const Location* a, const Location* b) noexcept nogil
# This holds whatever values the bases have, and so for any two work-items.
cdef extern bint are_apart(Aliases* aliases, const Location* a, const Location* b) noexcept nogil
# Whether no write at all, from this work-item or another, can change what the load reads.
cdef extern bint reads_fixed_bytes(Aliases* aliases, const Node* load) noexcept nogil
# Whether it is a load of what the launch sets up, which may be read anywhere.
cdef extern bint reads_launch_data(const Node* n) noexcept nogil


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


cdef inline bint is_local_instance(const Dag* dag, uint32_t instance) noexcept nogil:
    """Whether its scopes may start anew while the function runs. Such copies are odd."""
    return instance & 1 if instance else dag.has_local_scopes
