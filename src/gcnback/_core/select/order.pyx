"""What depends on a load of its own block keeps its place in the source, since that is where its
author meant the loaded value to die. Everything else waits until it is needed. SCC is computed last
among an instruction's operands, so that nothing overwrites it.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.graph cimport find
from gcnback._core.dag.node cimport Block, NodePointer, Op, arg, is_pinned
from gcnback._core.select.state cimport choice, gives_scc, is_view
from gcnback._core.support.sorting cimport sort

cdef struct Timing:
    uint64_t time  # a position, after how often positions have started over; 0 if it can wait
    uint32_t last_pinned  # that it depends on, counted from 1 in its block
    bint is_placed
    bint has_yielded

cdef struct Root:
    uint64_t time
    uint32_t rank
    Node* node

cdef struct Orderer:
    Selector* s
    Timing* timings
    Vec[Node*] stack
    Vec[Root] roots
    Vec[Node*]* row
    Block* block
    uint32_t pinned_placed


cdef Op first_result(Op op) noexcept nogil:
    """What else the instruction for this condition computes; DEAD if nothing."""
    if op == Op.CARRY or op == Op.CARRY3:
        return Op.ADD if op == Op.CARRY else Op.ADDC
    if op == Op.BORROW or op == Op.BORROW3:
        return Op.SUB if op == Op.BORROW else Op.SUBC
    return Op.DIV_SCALE if op == Op.DIV_SCALE_FLAG else Op.DEAD


cdef void pair_with_sum(Selector* s, Node* carry) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t i
    for i in range(carry.arity):
        args[i] = arg(carry, i)
    total = find(s.dag, first_result(carry.op), arg(carry, 0).bits, carry.arity, args, 0)
    if total != NULL and total.block == carry.block:
        if choice(s, total).whole_wave == choice(s, carry).whole_wave:
            choice(s, total).partner, choice(s, carry).partner = carry, total


cdef void time_pinned(Orderer* o) noexcept nogil:
    cdef uint64_t laps = 1
    cdef uint32_t count = 0, position = 0
    for n in o.block.body:
        laps += n.position <= position  # as in the next copy of an unrolled body
        position, count = n.position, count + 1
        o.timings[n.id].time, o.timings[n.id].last_pinned = laps << 32 | position, count


cdef void time_pure(Orderer* o, Node* n) noexcept nogil:
    cdef uint32_t i
    timing = &o.timings[n.id]
    for i in range(n.arity):
        if arg(n, i).block == o.block:
            timing.time = max(timing.time, o.timings[arg(n, i).id].time)
            timing.last_pinned = max(timing.last_pinned, o.timings[arg(n, i).id].last_pinned)
    if timing.time:
        timing.time = max(timing.time, timing.time >> 32 << 32 | n.position)


cdef inline bint is_pending(Orderer* o, const Node* n) noexcept nogil:
    return n.block == o.block and not o.timings[n.id].is_placed and n.op != Op.PHI


cdef Node* carry_user(Orderer* o, Node* n) noexcept nogil:
    """The next link of a scalar carry chain: starting there keeps the chain together."""
    carry = n if n.bits == 1 else choice(o.s, n).partner
    if carry == NULL or carry.op in (Op.ICMP, Op.FCMP) or not gives_scc(o.s, carry):
        return NULL
    for use in carry.uses:
        user = use.user
        if not is_pinned(user) and o.timings[user.id].last_pinned <= o.pinned_placed:
            return user if is_pending(o, user) else NULL
    return NULL


cdef Node* prerequisite(Orderer* o, Node* n) noexcept nogil:
    cdef Node* condition = NULL
    cdef uint32_t i
    if not o.timings[n.id].has_yielded:
        o.timings[n.id].has_yielded = True
        user = carry_user(o, n)
        if user != NULL:
            return user
    for i in range(n.arity):
        if is_pending(o, arg(n, i)):
            if arg(n, i).bits > 1:
                return arg(n, i)
            condition = arg(n, i)
    return condition


cdef void put(Orderer* o, Node* n) noexcept nogil:
    o.timings[n.id].is_placed = True
    o.row.push(o.s.dag.arena, n)


cdef void place_with_operands(Orderer* o, Node* root) noexcept nogil:
    o.stack.push(o.s.dag.arena, root)
    while o.stack.size:
        n = o.stack.back()
        if not is_pending(o, n):
            o.stack.size -= 1
            continue
        first = prerequisite(o, n)
        if first != NULL:
            o.stack.push(o.s.dag.arena, first)
            continue
        put(o, n)
        if choice(o.s, n).partner != NULL:
            put(o, choice(o.s, n).partner)
    o.pinned_placed += is_pinned(root)


cdef bint is_earlier(const Root& a, const Root& b) noexcept nogil:
    return a.time < b.time if a.time != b.time else a.rank < b.rank


cdef inline bint can_wait(Orderer* o, Node* n) noexcept nogil:
    if n.op in (Op.EXTRACT, Op.UBFE, Op.SBFE, Op.LSHR, Op.FPEXT) and arg(n, 0).uses.size > 1:
        return True  # unpacking early only takes more registers
    return is_view(o.s, n) or n.bits == 1 or n.op == Op.CONCAT or n.op == Op.PTR_ADD


cdef void order_block(Orderer* o, Vec[Node*] nodes) noexcept nogil:
    cdef uint32_t rank = 0
    terminator = o.block.body.last
    o.roots.size = o.pinned_placed = 0
    o.row.reserve(o.s.dag.arena, nodes.size)
    time_pinned(o)
    for n in nodes:
        if not is_pinned(n):
            time_pure(o, n)
        if n != terminator and o.timings[n.id].time and (is_pinned(n) or not can_wait(o, n)):
            o.roots.push(o.s.dag.arena, Root(o.timings[n.id].time, rank, n))
        rank += 1
    sort(o.roots.begin(), o.roots.end(), is_earlier)
    for root in o.roots:
        place_with_operands(o, root.node)
    for n in nodes:
        if n != terminator and not (terminator.arity and n == arg(terminator, 0)):
            place_with_operands(o, n)
    place_with_operands(o, terminator)


cdef Vec[Node*]* order_blocks(Selector* s, Vec[Node*] order) noexcept nogil:
    cdef uint32_t count = s.dag.blocks.size
    cdef Vec[Node*]* rows = s.dag.arena.make[Vec[NodePointer]](2 * count)
    cdef Vec[Node*]* members = rows + count
    cdef Orderer* o = s.dag.arena.make[Orderer]()
    o.s, o.timings = s, s.dag.arena.make[Timing](s.dag.node_count)
    for n in order:
        if n.op == Op.CONST or n.op == Op.UNDEF:  # these are made where they are used
            o.timings[n.id].is_placed = True
        elif n.op != Op.PHI:
            members[n.block.index].push(s.dag.arena, n)
            if first_result(n.op) != Op.DEAD:
                pair_with_sum(s, n)
    for block in s.dag.blocks:
        o.block, o.row = block, &rows[block.index]
        order_block(o, members[block.index])
    return rows
