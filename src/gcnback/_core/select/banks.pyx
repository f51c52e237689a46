"""Divergent nodes run on the vector unit, and so do uniform ones that have no scalar form. Users of
those follow, so that a chain moves as a whole, unless the chain is long enough to pay for reading
the first lane.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.combine.legality cimport is_scalar_load
from gcnback._core.dag.node cimport EQ, NE, OP_UNIFORM, NodePointer, Op, arg, has_trait
from gcnback._core.select.matrix cimport is_vector_tuple
from gcnback._core.select.lanes cimport assign_modes
from gcnback._core.select.patterns cimport has_scalar_rule
from gcnback._core.select.state cimport choice

cdef enum:
    WORTH_A_FIRST_LANE = 4  # scalar instructions in a row


cdef inline bint only_moves_bits(const Node* n) noexcept nogil:
    return n.op in (Op.EXTRACT, Op.ANYEXT, Op.CONCAT, Op.FREEZE, Op.PHI, Op.WWM, Op.WQM,
                    Op.STRICT_WQM)


cdef bint has_scalar_form(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.ICMP:
        return arg(n, 0).bits == 32 or n.imm & 7 == EQ or n.imm & 7 == NE
    if n.op == Op.LOAD:
        return is_scalar_load(n)
    if n.op in (Op.ADDC, Op.SUBC, Op.CARRY, Op.BORROW, Op.CARRY3, Op.BORROW3, Op.PTR_ADD):
        return True
    if n.op == Op.SCALAR_BUFFER_LOAD:
        return True
    if n.op == Op.MACHINE:
        return False
    if n.arity == 0 or only_moves_bits(n) or has_trait(n.op, OP_UNIFORM):
        return True
    return has_scalar_rule(s, n)


cdef bint is_only_stored(Node* n) noexcept nogil:
    """A tuple that is better built in VGPRs at once, than in SGPRs and then copied."""
    if n.op != Op.CONCAT or n.bits <= 32:
        return False
    for use in n.uses:
        if use.user.op != Op.STORE or arg(use.user, 0) == n or use.user.block != n.block:
            return False
    return True


cdef uint8_t* scalar_runs(Selector* s, Vec[Node*] order) noexcept nogil:
    """For each uniform node, the longest run of scalar instructions that starts from its value."""
    cdef uint8_t* runs = s.dag.arena.make[uint8_t](s.dag.node_count)
    cdef uint32_t i, k, run
    for i in reversed(range(order.size)):
        n = order[i]
        if not n.divergent and n.op != Op.PHI and has_scalar_form(s, n):
            run = min(runs[n.id] + (not only_moves_bits(n)), <uint32_t>WORTH_A_FIRST_LANE)
            for k in range(n.arity):
                runs[arg(n, k).id] = max(runs[arg(n, k).id], run)
    return runs


cdef inline bint follows_operands(const Node* n) noexcept nogil:
    if n.op == Op.SCALAR_BUFFER_LOAD or is_scalar_load(n):
        return False
    return n.bits and not has_trait(n.op, OP_UNIFORM)


cdef void move_to_vector(
    Selector* s, Node* first, const uint8_t* runs, Vec[Node*]* work
) noexcept nogil:
    work.push(s.dag.arena, first)
    while work.size:
        n = work.pop()
        c = choice(s, n)
        if c.on_vector:
            continue
        c.on_vector = True
        # Loaded values tend to be combined with each other, which would cost a read for each.
        c.in_vgpr = has_scalar_form(s, n) or runs[n.id] < WORTH_A_FIRST_LANE
        c.in_vgpr |= n.op in (Op.LOAD, Op.BUFFER_LOAD)
        c.in_vgpr |= not 1 < n.bits <= 32
        if c.in_vgpr:
            for use in n.uses:
                if follows_operands(use.user):
                    work.push(s.dag.arena, use.user)


cdef void assign_banks(Selector* s, Vec[Node*] order) noexcept nogil:
    cdef Vec[Node*]* work = s.dag.arena.make[Vec[NodePointer]]()
    cdef uint8_t* runs = NULL
    assign_modes(s, order)
    for n in order:
        if n.divergent and n.bits or is_vector_tuple(n) or is_only_stored(n):
            choice(s, n).on_vector = choice(s, n).in_vgpr = True
    for n in order:
        if n.bits and not choice(s, n).on_vector and not has_scalar_form(s, n):
            if runs == NULL:
                runs = scalar_runs(s, order)
            move_to_vector(s, n, runs, work)
