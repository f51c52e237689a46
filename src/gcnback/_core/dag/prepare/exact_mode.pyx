"""Exact mode is the opposite of whole-quad mode: only live lanes run. Each run of effects that
helpers reach is put inside `if (live_mask)`. An ordinary branch needs no support from later passes,
and tells the register allocator that helpers keep their values meanwhile.

Two sweeps mark what helpers need, and what they cannot compute. A run then takes in the loads that
only feed effects, and lets loads of constants go ahead of it. Values that leave a run get phis.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.analysis.call_effects cimport (
    HAS_EFFECTS, TAKES_DERIVATIVES, effects_of_call, is_seen_outside,
)
from gcnback._core.dag.builder cimport append_arg, erase, make, new_phi, pin, set_arg, undef
from gcnback._core.dag.cfg cimport add_edge, jump, split_after
from gcnback._core.dag.node cimport INVARIANT, Block, NodePointer, Op, arg, derive_from, is_pinned
from gcnback._core.dag.placement cimport place
from gcnback._core.dag.resources cimport needs_quads
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum Mark:
    ONLY_LIVE = 1  # Helpers cannot compute it: it comes from an atomic or a call.
    HELPERS_NEED = 2
    IN_STACK = 4  # It may be an address in the shader's stack.

cdef struct Run:
    Node* first
    Node* last

cdef struct Guard:
    Node* live  # the last node before the branch
    Block* inside

cdef struct Guarder:
    Dag* dag
    Vec[Node*] nodes  # the pinned ones that helpers reach, in order
    uint8_t* marks  # by node id
    Vec[Node*] work
    Vec[Run] runs
    Vec[Guard] guards
    bint stack_escapes  # An address in it is kept in memory, so any pointer may be one.

cdef struct Closer:
    Dag* dag
    bint* is_guarded  # by block index
    bint* is_local  # by node id: it is in a guarded block, and could not be computed before it
    Node** inside  # by node id: what stands for it in its own block, or NULL
    Node** outside  # and elsewhere


cdef inline bint is_call(const Node* n) noexcept nogil:
    return n.op in (Op.CALL, Op.CALL_INDIRECT, Op.CALL_RESULT)


cdef bint has_visible_effect(Guarder* g, const Node* n) noexcept nogil:
    """A helper has private memory of its own, and makes the calls whose results it needs."""
    if is_call(n):
        return not g.marks[arg(n, 0).id if n.op == Op.CALL_RESULT else n.id] & HELPERS_NEED
    return is_seen_outside(n)


cdef inline bint is_load(const Node* n) noexcept nogil:
    if n.op == Op.IMAGE_LOAD:
        return not needs_quads(n)
    return n.op in (Op.LOAD, Op.BUFFER_LOAD, Op.SCALAR_BUFFER_LOAD)


cdef inline bint loads_constant(const Node* n) noexcept nogil:
    if n.op != Op.LOAD:
        return n.op == Op.SCALAR_BUFFER_LOAD
    return n.access.flags & INVARIANT or n.access.space in (Space.CONSTANT, Space.CONSTANT32)


cdef inline bint is_exact(Guarder* g, const Node* n) noexcept nogil:
    """A helper would load from a wild address, or be the first lane and have nothing to give."""
    if g.marks[n.id] & ONLY_LIVE and (is_load(n) or n.op == Op.READFIRSTLANE):
        return True
    return has_visible_effect(g, n)


cdef inline void mark(Guarder* g, Node* n, Mark what) noexcept nogil:
    if not g.marks[n.id] & what:
        g.marks[n.id] |= what
        g.work.push(g.dag.arena, n)


cdef void mark_results_of_effects(Guarder* g) noexcept nogil:
    for n in g.nodes:
        if has_visible_effect(g, n):
            mark(g, n, ONLY_LIVE)
    while g.work.size:
        for use in g.work.pop().uses:
            mark(g, use.user, ONLY_LIVE)


cdef void mark_stack_addresses(Guarder* g) noexcept nogil:
    for n in g.dag.nodes:
        if n.op == Op.FRAME or n.op == Op.DYNAMIC_ALLOCA:
            mark(g, n, IN_STACK)
    while g.work.size:
        for use in g.work.pop().uses:
            user = use.user
            if user.op in (Op.STORE, Op.ATOMIC, Op.CMPXCHG):
                g.stack_escapes |= use != user.args
            elif user.op != Op.LOAD and user.bits > 1:
                mark(g, user, IN_STACK)


cdef bint may_write_stack(Guarder* g, const Node* n) noexcept nogil:
    """Whether a call or a flat access may. A helper could read that memory for a derivative."""
    cdef uint32_t i
    if n.op not in (Op.CALL, Op.CALL_INDIRECT):
        if n.op not in (Op.STORE, Op.ATOMIC, Op.CMPXCHG) or n.access.space != Space.FLAT:
            return False
    for i in range(n.arity):
        if g.marks[arg(n, i).id] & IN_STACK:
            return True
    return g.stack_escapes


cdef void mark_what_helpers_need(Guarder* g) noexcept nogil:
    cdef uint32_t i
    for n in g.nodes:
        if effects_of_call(g.dag, n) & TAKES_DERIVATIVES or may_write_stack(g, n):
            mark(g, n, HELPERS_NEED)
        for i in range(0 if has_visible_effect(g, n) else n.arity):
            mark(g, arg(n, i), HELPERS_NEED)
    while g.work.size:
        n = g.work.pop()
        for i in range(n.arity if n.op == Op.PHI or is_call(n) or not is_pinned(n) else 0):
            mark(g, arg(n, i), HELPERS_NEED)


cdef void check_effects(Guarder* g) noexcept nogil:
    """Neither a callee nor a flat access can keep helpers from just the effects that are seen."""
    for n in g.nodes:
        if not is_call(n) and may_write_stack(g, n):
            unsupported(
                n.position,
                "helper lanes would have to write through a flat pointer that may or may not point "
                "to the stack",
            )
        if g.marks[n.id] & HELPERS_NEED and effects_of_call(g.dag, n) & HAS_EFFECTS:
            unsupported(
                n.position,
                "helper lanes would have to call a function that stores or exports, or asks which "
                "lanes are live: let it be inlined",
            )


cdef void find_runs(Guarder* g) noexcept nogil:
    cdef bint is_open = False
    for n in g.nodes:
        if is_exact(g, n):
            if not is_open:
                g.runs.push(g.dag.arena, Run(n, n))
            g.runs.items[g.runs.size - 1].last, is_open = n, True
        elif is_open and loads_constant(n):
            n.block.body.remove(n)
            n.block.body.insert_before(g.runs.back().first, n)
        elif not (is_load(n) or n.op == Op.FENCE) or g.marks[n.id] & HELPERS_NEED:
            is_open = False


# Branches

cdef void isolate(Guarder* g, Run run) noexcept nogil:
    """Gives the run a block of its own, which is not yet conditional."""
    dag, before = g.dag, run.first.block
    derive_from(dag, run.first)
    live = pin(dag, before, run.first, Op.LIVE_MASK, 1, 0, NULL)
    after = split_after(dag, run.last)
    jump(dag, before, after)
    inside = split_after(dag, live)
    jump(dag, before, inside)
    g.guards.push(dag.arena, Guard(live, inside))


cdef Node* seen_from(Closer* c, Node* value, const Block* block) noexcept nogil:
    stand_in = c.inside[value.id] if c.inside[value.id] != NULL else value
    if not c.is_local[value.id] or block == value.block:
        return stand_in
    if c.outside[value.id] == NULL:
        c.outside[value.id] = new_phi(c.dag, value.block.succs[0], value.bits)
        append_arg(c.dag, c.outside[value.id], stand_in)
    return c.outside[value.id]


cdef void close_operands(Closer* c, Node* n, Vec[Node*]* operands) noexcept nogil:
    cdef bint changed = False, is_local = is_pinned(n)
    cdef uint32_t i
    operands.size = 0
    for i in range(n.arity):
        old = arg(n, i)
        is_local |= c.is_local[old.id] and old.block == n.block
        new = seen_from(c, old, n.block.preds[i] if n.op == Op.PHI else n.block)
        operands.push(c.dag.arena, new)
        changed |= new != old
        if new != old and is_pinned(n):
            set_arg(c.dag, n, i, new)
    c.is_local[n.id] = is_local and c.is_guarded[n.block.index]
    if changed and not is_pinned(n):
        derive_from(c.dag, n)
        c.inside[n.id] = make(c.dag, n.op, n.bits, n.arity, operands.items, n.imm, n.flags)


cdef void pass_results_through_phis(Guarder* g) noexcept nogil:
    dag = g.dag
    cdef Vec[Node*] order = place(dag)
    cdef Closer c = Closer(
        dag, dag.arena.make[bint](dag.blocks.size), dag.arena.make[bint](dag.node_count),
        dag.arena.make[NodePointer](dag.node_count), dag.arena.make[NodePointer](dag.node_count),
    )
    for guard in g.guards:
        c.is_guarded[guard.inside.index] = True
        for n in guard.inside.body:
            c.is_local[n.id] = True
    for n in order:
        if n.op != Op.PHI:
            close_operands(&c, n, &g.work)
    for n in order:
        if n.op == Op.PHI:
            close_operands(&c, n, &g.work)


cdef void make_conditional(Dag* dag, Guard guard) noexcept nogil:
    before, after = guard.live.block, guard.inside.succs[0]
    derive_from(dag, guard.live)
    erase(dag, before.body.last)
    pin(dag, before, NULL, Op.BRANCH, 0, 1, &guard.live)
    add_edge(dag, before, after)
    for phi in after.phis:
        append_arg(dag, phi, undef(dag, phi.bits))


cdef void list_nodes(Guarder* g, const Node* end) noexcept nogil:
    for block in g.dag.blocks:
        for n in block.body:
            if n == end:
                return
            g.nodes.push(g.dag.arena, n)


cdef int guard_effects(Dag* dag, const Node* end) noexcept nogil:
    cdef Guarder* g = dag.arena.make[Guarder]()
    g.dag, g.marks = dag, dag.arena.make[uint8_t](dag.node_count)
    list_nodes(g, end)
    mark_stack_addresses(g)
    mark_what_helpers_need(g)
    check_effects(g)
    mark_results_of_effects(g)
    find_runs(g)
    while g.runs.size:  # backwards, so that each node moves once
        isolate(g, g.runs.pop())
    if g.guards.size:
        pass_results_through_phis(g)
    for guard in g.guards:
        make_conditional(dag, guard)
    return g.guards.size
