"""Linearization: the DAG orders only its pinned nodes, and a block of instructions needs a total
order.

This is a depth-first topological sort that aims at short live ranges; hiding latency is left to the
scheduler. What depends on a load of its own block keeps its place in the source, since that is
where its author meant the loaded value to die. Everything else waits until it is needed. SCC is
computed last among an instruction's operands, so that nothing overwrites it.

It requires that each node has its block and its bank.
"""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.dag.node cimport Block, NodePointer, Op, arg, has_made, is_pinned
from gcnback._core.mir.select.state cimport (
    NODE_FLAG_OF_SUM, NODE_LITERAL, NODE_TRAITS, NODE_UNPACKS, NODE_WAITS, choice, gives_scc,
    listed,
)
from gcnback._core.support.sort_keyed cimport Keyed, sort_keyed

cdef struct Timing:
    uint64_t time  # a sequence number, after how often those have started over; 0 if it can wait
    Node* next_waiting  # in its block
    uint32_t last_pinned  # of its block that it depends on: one more than its id, or 0
    uint8_t is_pending
    uint8_t may_yield  # to the user of its scalar carry

cdef struct Waiting:
    Node* first
    Node** end

cdef struct Orderer:
    Selector* s
    Timing* timings
    Vec[Keyed] roots  # the nodes that do not wait, by time
    Waiting* waiting  # by block: the others
    uint64_t latest_pinned  # as a time
    Vec[Keyed] by_sequence  # the current block's others, if the function has hints
    const Keyed* next_in_sequence
    const Keyed* end_of_sequence
    Vec[Node*] stack
    Node** cursor  # in the rows, which lie end to end
    uint32_t pinned_placed  # the latest, as `last_pinned`


# Timing

cdef inline void time_pinned(Orderer* o, Node* n, const Block* previous) noexcept nogil:
    """Sequence numbers start over in the next copy of an unrolled body, and in a new block."""
    cdef uint64_t laps = o.latest_pinned >> 32
    laps += (n.sequence <= <uint32_t>o.latest_pinned) | (n.block != previous)
    o.timings[n.id].time = o.latest_pinned = laps << 32 | n.sequence
    o.timings[n.id].last_pinned = n.id + 1


cdef inline void time_pure(Orderer* o, Node* n) noexcept nogil:
    """What comes from other blocks is earlier than anything of its own."""
    cdef uint64_t time = 0
    cdef uint32_t last_pinned = 0, i
    for i in range(n.arity):
        operand = &o.timings[arg(n, i).id]
        time, last_pinned = max(time, operand.time), max(last_pinned, operand.last_pinned)
    if last_pinned and o.s.order[last_pinned - 1].block == n.block:
        o.timings[n.id].time = max(time, time >> 32 << 32 | n.sequence)
        o.timings[n.id].last_pinned = last_pinned


cdef inline bint can_wait(Orderer* o, Node* n) noexcept nogil:
    cdef uint32_t traits = NODE_TRAITS[<int>n.op]
    if (o.timings[n.id].time == 0) | choice(o.s, n).is_view | (n.bits == 1) | traits & NODE_WAITS:
        return True
    return traits & NODE_UNPACKS and arg(n, 0).uses.size > 1  # early, that takes more registers


cdef void time_nodes(Orderer* o) noexcept nogil:
    cdef Block* previous = NULL
    for n in o.s.order:
        if NODE_TRAITS[<int>n.op] & NODE_LITERAL or n.op == Op.PHI:
            continue
        timing = &o.timings[n.id]
        timing.is_pending = True
        if is_pinned(n):
            time_pinned(o, n, previous)
            previous = n.block
            if n == previous.body.last:
                continue
        else:
            time_pure(o, n)
            if can_wait(o, n):
                waiting = &o.waiting[n.block.index]
                waiting.end[0], waiting.end = n, &timing.next_waiting
                continue
        o.roots.push(o.s.dag.arena, Keyed(timing.time, n))


# Placing

cdef Node* carry_user(Orderer* o, Node* n) noexcept nogil:
    """The next link of a scalar carry chain: starting there keeps the chain together."""
    carry = n if n.bits == 1 else choice(o.s, n).partner
    for use in carry.uses:
        user, timing = use.user, &o.timings[use.user.id]
        if is_pinned(user):
            continue
        if user.block != n.block:
            return NULL
        if timing.last_pinned <= o.pinned_placed:
            return user if timing.is_pending else NULL
    return NULL


cdef inline Node* prerequisite(Orderer* o, Node* n) noexcept nogil:
    """Operands from other blocks are placed already."""
    cdef Node* condition = NULL
    cdef uint32_t i
    if o.timings[n.id].may_yield:
        o.timings[n.id].may_yield = False
        user = carry_user(o, n)
        if user != NULL:
            return user
    for i in range(n.arity):
        if o.timings[arg(n, i).id].is_pending:
            if arg(n, i).bits > 1:
                return arg(n, i)
            condition = arg(n, i)
    return condition


cdef inline void put(Orderer* o, Node* n) noexcept nogil:
    o.timings[n.id].is_pending = False
    o.cursor[0] = n
    o.cursor += 1


cdef void place_with_operands(Orderer* o, Node* n) noexcept nogil:
    while True:
        if o.timings[n.id].is_pending:
            first = prerequisite(o, n)
            if first != NULL:
                o.stack.push(o.s.dag.arena, n)
                n = first
                continue
            put(o, n)
            partner = choice(o.s, n).partner
            if partner != NULL and o.timings[partner.id].is_pending:
                put(o, partner)
        if o.stack.size == 0:
            return
        n = o.stack.pop()


cdef void list_waiting(Orderer* o, Block* block) noexcept nogil:
    """Booleans and views still wait for their users."""
    arena, n = o.s.dag.arena, o.waiting[block.index].first
    o.by_sequence.size = 0
    while n != NULL:
        if n.bits > 1 and not choice(o.s, n).is_view:
            o.by_sequence.push(arena, Keyed(n.sequence, n))
        n = o.timings[n.id].next_waiting
    o.next_in_sequence = sort_keyed(arena, o.by_sequence.items, o.by_sequence.size, NULL)
    o.end_of_sequence = o.next_in_sequence + o.by_sequence.size


cdef void place_before_hint(Orderer* o, const Node* hint) noexcept nogil:
    """What the source computes before a hint to the scheduler does not wait past it."""
    while o.next_in_sequence != o.end_of_sequence:
        n = <Node*>o.next_in_sequence.item
        if n.sequence >= hint.sequence:
            return
        if o.timings[n.id].last_pinned <= o.pinned_placed:
            place_with_operands(o, n)
        o.next_in_sequence += 1


cdef const Keyed* order_block(
    Orderer* o, Block* block, const Keyed* root, const Keyed* end
) noexcept nogil:
    """Returns the first root that is not the block's."""
    terminator = block.body.last
    if has_made(o.s.dag, Op.SCHEDULE_HINT):
        list_waiting(o, block)
    while root != end and (<Node*>root.item).block == block:
        n = <Node*>root.item
        if n.op == Op.SCHEDULE_HINT:
            place_before_hint(o, n)
        place_with_operands(o, n)
        if o.timings[n.id].last_pinned == n.id + 1:
            o.pinned_placed = n.id + 1
        root += 1
    n = o.waiting[block.index].first
    while n != NULL:
        if o.timings[n.id].is_pending and not (terminator.arity and n == arg(terminator, 0)):
            place_with_operands(o, n)
        n = o.timings[n.id].next_waiting
    place_with_operands(o, terminator)
    return root


cdef void mark_scalar_carries(Orderer* o) noexcept nogil:
    for carry in listed(o.s, NODE_FLAG_OF_SUM):
        if gives_scc(o.s, carry):
            o.timings[carry.id].may_yield = True
            if choice(o.s, carry).partner != NULL:
                o.timings[choice(o.s, carry).partner.id].may_yield = True


cdef Vec[Node*]* order_blocks(Selector* s) noexcept nogil:
    arena = s.dag.arena
    cdef Vec[Node*]* rows = arena.make[Vec[NodePointer]](s.dag.blocks.size)
    cdef Orderer* o = arena.make[Orderer]()
    cdef uint32_t i
    o.s, o.timings = s, arena.make[Timing](s.order.size)
    o.waiting = arena.make[Waiting](s.dag.blocks.size)
    o.cursor = arena.make[NodePointer](s.order.size)
    for i in range(s.dag.blocks.size):
        o.waiting[i].end = &o.waiting[i].first
    o.roots.reserve(arena, s.order.size // 2)
    time_nodes(o)
    mark_scalar_carries(o)
    cdef const Keyed* root = sort_keyed(arena, o.roots.items, o.roots.size, NULL)
    cdef const Keyed* end = root + o.roots.size
    for block in s.dag.blocks:
        row = &rows[block.index]
        row.items = o.cursor
        root = order_block(o, block, root, end)
        row.size = o.cursor - row.items
    return rows
