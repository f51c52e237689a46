"""The combiner: peephole rewriting to a fixed point, as LLVM's InstCombine and DAGCombiner do it.

A node that comes off the worklist is erased if it is unused, has its known bits and divergence
brought up to date, is folded if it can be, and is otherwise offered to the rules. Unlike LLVM's,
the worklist lives as long as the DAG: the builder queues whatever any pass makes or changes. So a
run costs only as much as has changed since the last, and can follow every pass.

Rules could undo each other for ever. Each run therefore has fuel in proportion to the DAG, and
running out is an internal error that names the last rule.

It requires a valid DAG in any phase, and leaves the worklist empty and the CFG as it was.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    FOR_RULES, constant, enqueue, erase, is_removable, remake, remove_dead_nodes, replace, set_arg,
    topological_order, undef,
)
from gcnback._core.dag.combine.demanded_bits cimport demanded
from gcnback._core.dag.combine.rules cimport rewrite
from gcnback._core.dag.known_bits cimport learn_bits
from gcnback._core.dag.legality cimport accept, is_legal
from gcnback._core.dag.node cimport (
    Op, Phase, arg, derive_from, inherent_divergence, is_pinned, resolved,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport broken

cdef enum:
    FUEL_FOR_EACH_NODE = 32
    SPARE_FUEL = 1000
    NODES_FOR_EACH_REWRITE = 16  # Attempts that come to nothing use fuel only in this way.
    PATIENCE_DIVISOR = 8  # After this part of the fuel, the worklist is put in order once.


cdef void enqueue_users(Dag* dag, Node* n) noexcept nogil:
    for use in n.uses:
        enqueue(dag, use.user)


cdef Node* only_operand(Dag* dag, Node* phi) noexcept nogil:
    """What the phi is if it has no choice. An undefined operand cannot stand for a value that may
    not dominate the phi, so it gives way to constants only."""
    cdef Node* only = NULL
    cdef bint has_undefined = False
    cdef uint32_t i
    for i in range(phi.arity):
        operand = arg(phi, i)
        if operand.op == Op.UNDEF:
            has_undefined = True
        elif operand != phi and operand != only:
            if only != NULL:
                return NULL
            only = operand
    if only == NULL:
        return undef(dag, phi.bits)
    # Once the CFG is structured, a phi with one operand is what closes a loop.
    if only.op != Op.CONST and (has_undefined or dag.phase != Phase.OPTIMIZING):
        return NULL
    return only


cdef inline bint is_known(const Node* n) noexcept nogil:
    """Whether all its bits are. Nothing is known of a value of more than 64, or of none."""
    cdef uint32_t spare_bits = (64 - n.bits) & 63
    return (~(n.known_zero | n.known_one) << spare_bits) == 0


cdef Node* folded(Dag* dag, Node* n, bint has_changed) noexcept nogil:
    if n.op == Op.PHI:
        return only_operand(dag, n)
    if is_pinned(n) or n.op == Op.CONST:
        return NULL
    if is_known(n):
        return constant(dag, n.bits, n.known_one)
    return remake(dag, n) if n.arity and has_changed else NULL


cdef void refresh(Dag* dag, Node* n) noexcept nogil:
    """Brings what is known of the node up to date with its operands."""
    cdef bint changed = learn_bits(dag, n)
    if dag.phase != Phase.OPTIMIZING and n.op != Op.PHI and n.divergent != inherent_divergence(n):
        n.divergent = not n.divergent
        changed = True
    if changed:
        enqueue_users(dag, n)


cdef inline bint is_tidy(const Node* n) noexcept nogil:
    """One branch for the many nodes that are as `make` left them, and in use."""
    return (n.queued == FOR_RULES) & (n.uses.size != 0) & (n.op != Op.PHI) & (not is_known(n))


cdef bint tidy(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t first_new = dag.nodes.size
    cdef bint has_changed = n.queued != FOR_RULES
    n.queued = False
    if n.op == Op.DEAD:
        return True
    if n.uses.size == 0 and is_removable(n):
        erase(dag, n)
        return True
    derive_from(dag, n)
    if has_changed:
        refresh(dag, n)
    same = folded(dag, n, has_changed)
    if same == NULL or same == n or not accept(dag, n, same, first_new):
        return False
    replace(dag, n, same)
    return True


cdef Node* tidied(Dag* dag, Node* n) noexcept nogil:
    """What is left for the rules, or NULL. A node that is only remade keeps its turn: else a change
    would travel along a chain by one link for each round of the worklist."""
    if is_tidy(n):
        n.queued = False
        derive_from(dag, n)
        return n
    while n.queued:
        if not tidy(dag, n):
            return n
        n = resolved(n)
        if n.op == Op.CONST:
            break
    return NULL


cdef void narrow_stored_value(Dag* dag, Node* store) noexcept nogil:
    cdef uint32_t first_new = dag.nodes.size
    value = arg(store, 1)
    if store.access.size < 4:
        simpler = demanded(dag, value, ones(8 * store.access.size))
        if accept(dag, value, simpler, first_new):
            set_arg(dag, store, 1, simpler)


cdef inline bint improve(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    better = rewrite(dag, n, rule_name)
    if better != NULL:
        replace(dag, n, better)
    return better != NULL


cdef void start_over(Dag* dag) noexcept nogil:
    """With every operand before its users. In any other order the constants of a long chain all
    move towards its end at once, and never catch up with each other."""
    remove_dead_nodes(dag)
    while dag.worklist.size:
        dag.worklist.pop().queued = False
    cdef Vec[Node*] order = topological_order(dag)
    for n in order:
        enqueue(dag, n)


cdef int combine(Dag* dag) noexcept nogil:
    return combine_and_expand(dag, NULL)


cdef int combine_and_expand(Dag* dag, Expander expand) noexcept nogil:
    cdef uint64_t fuel = FUEL_FOR_EACH_NODE * <uint64_t>dag.nodes.size + SPARE_FUEL
    cdef uint32_t head = 0, rewrites = 0
    cdef uint64_t patience = fuel // PATIENCE_DIVISOR
    cdef const char* rule_name = "an expansion"
    while head < dag.worklist.size:  # first in, first out: operands mostly come before their users
        n = dag.worklist[head]
        head += 1
        n = tidied(dag, n)
        if n == NULL or n.arity == 0:
            continue
        if expand != NULL and not is_legal(dag, n):
            expand(dag, n)
        elif n.op == Op.STORE:
            narrow_stored_value(dag, n)
        elif improve(dag, n, &rule_name):
            rewrites += 1
        if rewrites > patience:
            start_over(dag)
            head, patience = 0, fuel
        if rewrites > fuel or dag.nodes.size > NODES_FOR_EACH_REWRITE * fuel:
            broken(dag.arena.format("out of fuel: rewrites undo each other, last by %s", rule_name))
    dag.worklist.size = 0
    return rewrites
