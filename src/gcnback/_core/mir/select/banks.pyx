"""Register bank selection: which of the two units computes each node.

Divergent nodes run on the vector unit, and so do uniform ones that have no scalar form, such as a
load from LDS. A scalar user of those would need a v_readfirstlane, so a worklist moves the users to
the vector unit too, as LLVM's moveToVALU does after selection. It stops at a computed value from
which a scalar chain starts that is long enough to pay for reading the first lane.

    x = load lds, uniform        vector: only that unit reads LDS
    y = add x, 1                 vector: it follows x
    z = add argument, 1          scalar
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.immediates cimport bit_offset, predicate_of
from gcnback._core.dag.legality cimport is_scalar_load
from gcnback._core.dag.node cimport (
    EQ, NE, OP_UNIFORM, ORDERED, STRICT_QUADS, Node, NodePointer, Op, arg, has_trait, is_const,
)
from gcnback._core.mir.ir cimport Bank
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.mir.select.conditions cimport sum_of
from gcnback._core.mir.select.lanes cimport assign_modes
from gcnback._core.mir.select.patterns cimport has_scalar_rule
from gcnback._core.mir.select.state cimport (
    NODE_FLAG_OF_SUM, NODE_JOINS, NODE_LIST_MASK, NODE_LITERAL, NODE_MAY_BE_VIEW, NODE_MOVES,
    NODE_SCALAR, NODE_SETS_MODE, NODE_TRAITS, choice, dwords_of, listed,
)
from gcnback._core.support.arena cimport Vec

cdef enum:
    WORTH_A_FIRST_LANE = 4  # So many scalar instructions in a row pay for a v_readfirstlane.


cdef inline bint has_scalar_form(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.ICMP:
        return arg(n, 0).bits == 32 or predicate_of(n) & ORDERED in (EQ, NE)
    if n.op == Op.LOAD:
        return is_scalar_load(n)
    if NODE_TRAITS[<int>n.op] & (NODE_SCALAR | NODE_MOVES) or has_trait(n.op, OP_UNIFORM):
        return True
    return n.op != Op.MACHINE and (n.arity == 0 or has_scalar_rule(s, n))


cdef inline bint is_vector_tuple(Node* n) noexcept nogil:
    """Whether a concat that was built in SGPRs would only be copied."""
    if n.bits <= 64:
        return False
    for use in n.uses:
        takes_vgprs = use.user.op in (Op.MATRIX, Op.INDEX_READ, Op.INDEX_WRITE)
        if not takes_vgprs and not (use.user.op == Op.PHI and use.user.divergent):
            return False
    return True


cdef bint is_only_stored(Node* n) noexcept nogil:
    """A tuple that is better built in VGPRs at once, than in SGPRs and then copied."""
    if n.bits <= 32:
        return False
    for use in n.uses:
        if use.user.op != Op.STORE or arg(use.user, 0) == n or use.user.block != n.block:
            return False
    return True


cdef uint8_t* scalar_runs(Selector* s) noexcept nogil:
    """For each uniform node, the longest run of scalar instructions that starts from its value."""
    cdef uint8_t* runs = s.dag.arena.make[uint8_t](s.order.size)
    cdef uint32_t i, k, run
    for i in reversed(range(s.order.size)):
        n = s.order[i]
        if s.choices[i].has_scalar_form and n.op != Op.PHI:
            run = runs[i] + (NODE_TRAITS[<int>n.op] & NODE_MOVES == 0)
            run = min(run, <uint32_t>WORTH_A_FIRST_LANE)
            for k in range(n.arity):
                runs[arg(n, k).id] = max(runs[arg(n, k).id], run)
    return runs


cdef inline bint follows_operands(const Node* n) noexcept nogil:
    if n.op == Op.SCALAR_BUFFER_LOAD or is_scalar_load(n):
        return False
    return n.bits and not has_trait(n.op, OP_UNIFORM)


cdef bint is_read_in_vgpr(Selector* s, const Node* n, uint8_t** runs) noexcept nogil:
    # Loaded values tend to be combined with each other, which would cost a read for each.
    if choice(s, n).has_scalar_form or n.op in (Op.LOAD, Op.BUFFER_LOAD) or not 1 < n.bits <= 32:
        return True
    if runs[0] == NULL:
        runs[0] = scalar_runs(s)
    return runs[0][n.id] < WORTH_A_FIRST_LANE


cdef void move_to_vector(Selector* s, Vec[Node*]* work) noexcept nogil:
    cdef uint8_t* runs = NULL
    while work.size:
        n = work.pop()
        c = choice(s, n)
        if c.on_vector:
            continue
        c.on_vector, c.in_vgpr = True, is_read_in_vgpr(s, n, &runs)
        if c.in_vgpr:
            for use in n.uses:
                if not choice(s, use.user).on_vector and follows_operands(use.user):
                    work.push(s.dag.arena, use.user)


cdef void survey(Selector* s, Vec[Node*]* vector_only) noexcept nogil:
    """Also lists the uniform nodes that the scalar unit cannot compute."""
    cdef uint32_t traits, i
    for i in range(s.order.size):
        n, c = s.order[i], &s.choices[i]
        traits = NODE_TRAITS[<int>n.op]
        c.is_literal = traits & NODE_LITERAL
        c.on_vector = c.in_vgpr = (n.divergent != 0) & (n.bits != 0)
        if traits & NODE_LIST_MASK:
            s.lists[traits & NODE_LIST_MASK].push(s.dag.arena, n)
            if traits & NODE_LIST_MASK == NODE_FLAG_OF_SUM:
                c.partner = sum_of(s, n)
        if n.flags & STRICT_QUADS:
            s.lists[<int>NODE_SETS_MODE].push(s.dag.arena, n)
        if not n.divergent | c.is_literal:
            c.has_scalar_form = has_scalar_form(s, n)
            if not c.has_scalar_form and n.bits:
                vector_only.push(s.dag.arena, n)
    for i in range(s.order.size):
        s.order[i].id = i


cdef void pair_with_sum(Selector* s, Node* flag) noexcept nogil:
    total = choice(s, flag).partner
    if total != NULL and choice(s, total).whole_wave == choice(s, flag).whole_wave:
        choice(s, total).partner = flag
    else:
        choice(s, flag).partner = NULL


cdef bint joins_zeros(const Node* n) noexcept nogil:
    cdef uint32_t i
    for i in range(n.arity):
        if not is_const(arg(n, i), 0):
            return False
    return True


cdef inline bint is_view(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.ANYEXT:
        return True
    bank = Bank.VGPR if choice(s, n).on_vector else Bank.SGPR
    return bit_offset(n) & (32 * alignment(s.target, bank, dwords_of(s, n)) - 1) == 0


cdef void assign_banks(Selector* s) noexcept nogil:
    cdef Vec[Node*]* vector_only = s.dag.arena.make[Vec[NodePointer]]()
    survey(s, vector_only)
    if listed(s, NODE_SETS_MODE).size:
        assign_modes(s, listed(s, NODE_SETS_MODE))
    for n in listed(s, NODE_FLAG_OF_SUM):
        pair_with_sum(s, n)
    for n in listed(s, NODE_JOINS):
        choice(s, n).is_literal = joins_zeros(n)
        if not n.divergent and (is_vector_tuple(n) or is_only_stored(n)):
            choice(s, n).on_vector = choice(s, n).in_vgpr = True
    move_to_vector(s, vector_only)
    for n in listed(s, NODE_MAY_BE_VIEW):
        choice(s, n).is_view = is_view(s, n)
