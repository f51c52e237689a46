"""Builds and edits nodes. Whatever is made or changed goes on the combiner's worklist."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport (
    OP_EFFECT, VOLATILE, Block, Dag, Node, Op, Program, has_trait, resolved,
)
from gcnback._core.support.arena cimport Vec

# Adds a function without blocks to the module.
cdef extern Dag* new_dag(Program* program, const char* name) noexcept nogil
# Makes room for about so many.
cdef extern void expect_nodes(Dag* dag, uint32_t count) noexcept nogil

# A pure node, or something simpler with its value: constants fold, a constant operand that commutes
# goes to the right, extracts and concats cancel, and an equal node is reused.
cdef extern Node* make(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** operands, uint64_t imm, uint32_t flags
) noexcept nogil
# `value` is truncated or zero-extended to any width.
cdef extern Node* constant(Dag* dag, uint32_t bits, uint64_t value) noexcept nogil
# The existing pure node, or NULL.
cdef extern Node* find(
    Dag* dag, Op op, uint32_t bits, uint32_t arity, Node** args, uint64_t imm
) noexcept nogil
# What `make` would give for a node whose operands have changed.
cdef extern Node* remake(Dag* dag, Node* n) noexcept nogil
# One of `count` elements, by a tree of selects. An index past the last gives some element.
cdef extern Node* select_by_index(
    Dag* dag, Node** elements, uint32_t count, Node* index
) noexcept nogil

# Inserts a pinned node before `place`, or at the end of the block if that is NULL.
cdef extern Node* pin(
    Dag* dag, Block* block, Node* place, Op op, uint32_t bits, uint32_t arity, Node** args
) noexcept nogil
# A phi with no operands yet.
cdef extern Node* new_phi(Dag* dag, Block* block, uint32_t bits) noexcept nogil
# These three are for pinned nodes only. `remove_arg` moves the last operand into the gap.
cdef extern void append_arg(Dag* dag, Node* n, Node* value) noexcept nogil
cdef extern void remove_arg(Dag* dag, Node* n, uint32_t index) noexcept nogil
cdef extern void set_arg(Dag* dag, Node* n, uint32_t index, Node* value) noexcept nogil

# Gives all uses of `old` to `new`, which must not depend on it except through a phi, and erases
# `old`. Users that become equal are merged, so a pointer kept across this call needs `resolved`.
cdef extern void replace(Dag* dag, Node* old, Node* new) noexcept nogil
# Kills an unused node. Its operands stay alive until the combiner or `remove_dead_nodes` runs.
cdef extern void erase(Dag* dag, Node* n) noexcept nogil
# Erases the queued nodes that nothing uses, and those that only they used.
cdef extern void erase_unused(Dag* dag) noexcept nogil
# Erases all that no effect depends on, cycles of phis included. Only constants may stay.
cdef extern void remove_dead_nodes(Dag* dag) noexcept nogil
# Every node that a pinned one needs. A pure node comes after its operands, a phi anywhere.
cdef extern Vec[Node*] topological_order(Dag* dag) noexcept nogil


# Why a node is `queued`. One that loses its last use is queued too. A new constant counts as queued
# but is on no list: no rule starts from it, and it is likely to be asked for again.
cdef enum:
    CHANGED = 1
    FOR_RULES = 2  # it is as `make` left it, so it would not fold, and its bits are current


cdef inline void enqueue(Dag* dag, Node* n) noexcept nogil:
    if not n.queued:
        dag.worklist.push(dag.arena, n)
    n.queued = CHANGED


cdef inline void revisit(Dag* dag, Node* n) noexcept nogil:
    """For a node that has not changed, but that a rule may now match."""
    if not n.queued:
        n.queued = FOR_RULES
        dag.worklist.push(dag.arena, n)


cdef inline bint is_removable(const Node* n) noexcept nogil:
    """Whether the node can go once nothing uses it."""
    if n.op in (Op.LOAD, Op.BUFFER_LOAD, Op.IMAGE_LOAD):
        return not (n.access.flags & VOLATILE or n.access.ordering)
    return not has_trait(n.op, OP_EFFECT)


cdef inline Node* leaf(Dag* dag, Op op, uint32_t bits, uint64_t imm) noexcept nogil:
    return make(dag, op, bits, 0, NULL, imm, 0)


cdef inline Node* undef(Dag* dag, uint32_t bits) noexcept nogil:
    return leaf(dag, Op.UNDEF, bits, 0)


cdef inline Node* unary(Dag* dag, Op op, Node* a) noexcept nogil:
    return make(dag, op, a.bits, 1, &a, 0, 0)


cdef inline Node* convert(Dag* dag, Op op, uint32_t bits, Node* a) noexcept nogil:
    """An extension to the operand's own width is the operand."""
    return make(dag, op, bits, 1, &a, 0, 0)


cdef inline Node* extract(Dag* dag, Node* a, uint32_t offset, uint32_t bits) noexcept nogil:
    return make(dag, Op.EXTRACT, bits, 1, &a, offset, 0)


cdef inline Node* resize(Dag* dag, Op extension, uint32_t bits, Node* a) noexcept nogil:
    if bits == a.bits:
        return resolved(a)
    return convert(dag, extension if bits > a.bits else Op.EXTRACT, bits, a)


cdef inline Node* make2(
    Dag* dag, Op op, uint32_t bits, Node* a, Node* b, uint64_t imm, uint32_t flags
) noexcept nogil:
    cdef Node* args[2]
    args[0], args[1] = a, b
    return make(dag, op, bits, 2, args, imm, flags)


cdef inline Node* make3(
    Dag* dag, Op op, uint32_t bits, Node* a, Node* b, Node* c, uint32_t flags
) noexcept nogil:
    cdef Node* args[3]
    args[0], args[1], args[2] = a, b, c
    return make(dag, op, bits, 3, args, 0, flags)


cdef inline Node* binary(Dag* dag, Op op, Node* a, Node* b) noexcept nogil:
    return make2(dag, op, a.bits, a, b, 0, 0)


cdef inline Node* concat(Dag* dag, Node* low, Node* high) noexcept nogil:
    return make2(dag, Op.CONCAT, low.bits + high.bits, low, high, 0, 0)


cdef inline Node* icmp(Dag* dag, uint32_t predicate, Node* a, Node* b) noexcept nogil:
    return make2(dag, Op.ICMP, 1, a, b, predicate, 0)


cdef inline Node* select(Dag* dag, Node* condition, Node* a, Node* b) noexcept nogil:
    return make3(dag, Op.SELECT, a.bits, condition, a, b, 0)


cdef inline Node* invert(Dag* dag, Node* a) noexcept nogil:
    """Of at most 64 bits."""
    return binary(dag, Op.XOR, a, constant(dag, a.bits, ~0ULL))
