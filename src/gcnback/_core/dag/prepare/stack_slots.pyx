"""Scratch memory is reserved for every lane of every wave, so a large frame is dear. Objects of
different scopes, and those of different inlined calls, can use the same bytes.

This is stack coloring, as in LLVM. An object with a lifetime_start is live from there to a
lifetime_end, and one without is always live. Two objects interfere if one is live where the other
starts. So each start has a mask of the slots that are taken there, and no interference graph is
built. The largest object goes first, and takes the first slot that is free at all starts within
its lifetime:

    start a; start b; end a; start c; end b; end c      a and c share a slot, and b has its own

An object that joins a slot is replaced by the slot's owner, so alias analysis sees the sharing.
The pass therefore follows SROA, and precedes every pass that reorders accesses.
"""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.builder cimport erase, replace
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport Block, Node, NodePointer, Op, arg, has_made, is_lifetime_marker
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones, trailing_zeros
from gcnback._core.support.sort_keyed cimport Keyed, sort_keyed

cdef enum:
    SLOT_COUNT = 64  # These are the bits of a mask. An object that finds none free shares nothing.
    BASIC_FUEL = 1 << 16  # Fuel counts the blocks and markers that lifetimes are traced through.
    FUEL_PER_STEP = 64

cdef struct Marker:
    Node* address
    Block* block
    bint is_start
    uint64_t taken_slots

cdef struct Lifetime:
    Node* address
    Vec[uint32_t] starts  # These are indices of markers.

cdef struct Coloring:
    Dag* dag
    Vec[Marker] markers  # They are in the order of the blocks.
    uint32_t* first_marker  # There is one for each block, and one for the end.
    Lifetime* lifetimes  # There is one for each frame object.
    bint has_stray_start  # Its address may be that of any object.
    int64_t fuel
    Node** live_in  # For each block, this is the latest object that was traced into it.
    Vec[Block*] pending
    Vec[Marker*] covered  # These are the starts within the lifetime in hand.
    Node* owners[SLOT_COUNT]


cdef int share_stack_slots(Dag* dag) noexcept nogil:
    if not has_made(dag, Op.LIFETIME_START) and not has_made(dag, Op.LIFETIME_END):
        return 0
    cdef Coloring* c = dag.arena.make[Coloring]()
    c.dag = dag
    analyze(dag)
    take_markers(c)
    return assign_slots(c) if c.markers.size and not c.has_stray_start else 0


cdef void take_markers(Coloring* c) noexcept nogil:
    dag = c.dag
    c.first_marker = dag.arena.make[uint32_t](dag.blocks.size + 1)
    c.lifetimes = dag.arena.make[Lifetime](dag.frame.size)
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if is_lifetime_marker(n):
                note_marker(c, n)
                erase(dag, n)
        c.first_marker[block.index + 1] = c.markers.size


cdef void note_marker(Coloring* c, Node* n) noexcept nogil:
    cdef bint is_start = n.op == Op.LIFETIME_START
    address = arg(n, 0)
    while address.op == Op.SPACE_CAST:
        address = arg(address, 0)
    if address.op != Op.FRAME:
        c.has_stray_start |= is_start and address.op not in (Op.DYNAMIC_ALLOCA, Op.UNDEF)
        return
    if is_start:
        c.lifetimes[address.imm].address = address
        c.lifetimes[address.imm].starts.push(c.dag.arena, c.markers.size)
    c.markers.push(c.dag.arena, Marker(address, n.block, is_start, 0))


cdef int assign_slots(Coloring* c) noexcept nogil:
    dag = c.dag
    cdef Keyed* by_size = dag.arena.make[Keyed](dag.frame.size)
    cdef uint32_t count = 0, i
    cdef int shared = 0
    for i in range(dag.frame.size):
        if c.lifetimes[i].starts.size and c.lifetimes[i].address.uses.size:
            by_size[count] = Keyed(~<uint64_t>dag.frame[i].size, &c.lifetimes[i])
            count += 1
    by_size = sort_keyed(dag.arena, by_size, count, NULL)
    c.live_in = dag.arena.make[NodePointer](dag.blocks.size)
    c.fuel = BASIC_FUEL + <int64_t>FUEL_PER_STEP * (c.markers.size + dag.blocks.size)
    for i in range(count):
        if c.fuel > 0:
            lifetime = <Lifetime*>by_size[i].item
            trace_lifetime(c, lifetime)
            shared += take_slot(c, lifetime.address)
    return shared


cdef void trace_lifetime(Coloring* c, Lifetime* lifetime) noexcept nogil:
    c.covered.size = 0
    for start in lifetime.starts:
        c.covered.push(c.dag.arena, &c.markers[start])
        trace_block(c, lifetime.address, c.markers[start].block, start + 1)
    while c.pending.size:
        block = c.pending.pop()
        trace_block(c, lifetime.address, block, c.first_marker[block.index])


cdef void trace_block(Coloring* c, Node* address, Block* block, uint32_t first) noexcept nogil:
    """It stops at the object's next marker. If that is a start, it has a trace of its own."""
    cdef uint32_t i
    for i in range(first, c.first_marker[block.index + 1]):
        c.fuel -= 1
        if c.markers[i].address == address:
            return
        if c.markers[i].is_start:
            c.covered.push(c.dag.arena, &c.markers[i])
    for succ in block.succs:
        c.fuel -= 1
        if c.live_in[succ.index] != address:
            c.live_in[succ.index] = address
            c.pending.push(c.dag.arena, succ)


cdef bint take_slot(Coloring* c, Node* address) noexcept nogil:
    """Returns whether the slot had an owner already."""
    cdef uint64_t taken = 0
    for start in c.covered:
        taken |= start.taken_slots
    if taken == ones(SLOT_COUNT):
        return False
    cdef uint32_t slot = trailing_zeros(~taken)
    for start in c.covered:
        start.taken_slots |= 1ULL << slot
    if c.owners[slot] == NULL:
        c.owners[slot] = address
        return False
    owner, guest = &c.dag.frame[c.owners[slot].imm], &c.dag.frame[address.imm]
    owner.alignment, guest.size = max(owner.alignment, guest.alignment), 0
    replace(c.dag, address, c.owners[slot])
    return True
