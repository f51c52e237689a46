"""This is loop-invariant code motion (LICM) for memory. Arithmetic needs none, because
dag/placement puts each pure node outside the loops in which it is invariant.

A load moves to the preheader if its address is ready there, no store of the loop may overlap it,
and nothing in the loop orders memory. Only the launch's own data is read speculatively, so the
first iteration must be sure to run any other load.

A store to an invariant address moves to the exit, and the loads of that address become a phi. That
is scalar promotion, which keeps `out[i] += ...` in a register:

    do: x = load p; store p, x + a       becomes     x = load p; do: x = x + a; store p, x

Each loop takes a limited number of registers, and only the lowest levels of a nest are tried.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.alias cimport (
    Aliases, Location, differ_by_constant, is_plain, locate, may_overlap, new_aliases,
    orders_memory, reads_fixed_bytes, reads_launch_data,
)
from gcnback._core.dag.analysis.availability cimport Search, is_ready
from gcnback._core.dag.analysis.loop_shape cimport (
    back_index, exits_only_from, has_one_entry_and_latch, latch_of, loop_heights, other_succ,
)
from gcnback._core.dag.builder cimport append_arg, new_phi, pin, resize
from gcnback._core.dag.cfg cimport analyze, split_edge
from gcnback._core.dag.node cimport (
    Block, Loop, Node, Op, arg, contains, derive_from, dominates, has_made,
)
from gcnback._core.dag.opt.memory.loads cimport replace_load
from gcnback._core.dag.resources cimport only_reads_resource
from gcnback._core.support.arena cimport Vec

cdef enum:
    MOST_STORES = 64
    MOST_LOADS = 256  # No store leaves a loop with more.
    MOST_BYTES = 128  # What is hoisted stays in registers throughout the loop.
    TALLEST_NEST = 3

cdef struct Site:
    Node* node
    Location at  # It stands for any iteration.

cdef struct Hoister:
    Dag* dag
    Aliases* aliases
    Search search
    const Loop* loop  # The rest is about this loop, and those within it.
    Vec[Site] stores
    Vec[Node*] loads
    bint is_ordered  # Something orders memory, or there are too many stores.
    bint reads_resources
    Block* last_sure  # The first iteration is sure to run this block and its dominators.
    uint32_t bytes


cdef int hoist_loads(Dag* dag) noexcept nogil:
    cdef uint32_t level
    cdef int count = 0
    analyze(dag)
    if dag.loops.size == 0 or dag.irreducible:
        return 0
    cdef Hoister* hoister = dag.arena.make[Hoister]()
    hoister.dag, hoister.aliases, hoister.search.dag = dag, new_aliases(dag), dag
    for level in range(TALLEST_NEST):
        heights = loop_heights(dag)
        for loop in dag.loops:
            if heights[loop.index] == level and has_one_entry_and_latch(loop):
                count += clear_loop(hoister, loop)
        analyze(dag)
    return count


cdef int clear_loop(Hoister* hoister, const Loop* loop) noexcept nogil:
    cdef uint32_t i
    cdef int count = 0
    list_accesses(hoister, loop)
    if hoister.loads.size == 0 and hoister.stores.size == 0:
        return 0
    latch = latch_of(loop)
    cdef bint has_one_exit = exits_only_from(hoister.dag, loop, latch)
    hoister.last_sure, hoister.bytes = latch if has_one_exit else loop.header, 0
    for load in hoister.loads:
        if load.block.loop == loop and hoister.bytes < MOST_BYTES and is_hoistable(hoister, load):
            move_before(load, open_preheader(hoister.dag, loop).body.last)
            hoister.bytes += max(<uint32_t>load.access.size, 4U)
            count += 1
    if has_one_exit and not (hoister.is_ordered or hoister.reads_resources):
        for i in range(hoister.stores.size):
            if hoister.bytes < MOST_BYTES and is_promotable(hoister, &hoister.stores[i]):
                promote(hoister, &hoister.stores[i])
                count += 1
    return count


cdef void list_accesses(Hoister* hoister, const Loop* loop) noexcept nogil:
    cdef uint32_t i
    dag = hoister.dag
    hoister.loop, hoister.is_ordered, hoister.reads_resources = loop, False, False
    hoister.stores.size = hoister.loads.size = 0
    for i in range(loop.header.index, loop.last.index + 1):
        for n in dag.blocks[i].body:
            hoister.is_ordered |= orders_memory(n) or hoister.stores.size > MOST_STORES
            hoister.reads_resources |= only_reads_resource(n)
            if n.op == Op.SCALAR_BUFFER_LOAD or n.op == Op.LOAD and is_plain(n):
                hoister.loads.push(dag.arena, n)
            elif n.op == Op.STORE and not hoister.is_ordered:
                hoister.stores.push(dag.arena, Site(n, in_any_iteration(hoister, n)))


cdef inline Location in_any_iteration(Hoister* hoister, const Node* access) noexcept nogil:
    at = locate(hoister.aliases, access)
    at.block = NULL
    return at


cdef inline Block* preheader_of(const Loop* loop) noexcept nogil:
    return loop.header.preds[1 - back_index(loop)]


cdef Block* open_preheader(Dag* dag, const Loop* loop) noexcept nogil:
    preheader = preheader_of(loop)
    return split_edge(dag, preheader, loop.header) if preheader.succs.size > 1 else preheader


cdef void move_before(Node* n, Node* place) noexcept nogil:
    n.block.body.remove(n)
    place.block.body.insert_before(place, n)
    n.block = place.block


cdef inline bint is_invariant(Hoister* hoister, Node* value) noexcept nogil:
    return is_ready(&hoister.search, value, hoister.loop.header.index, preheader_of(hoister.loop))


# Loads

cdef bint is_hoistable(Hoister* hoister, Node* load) noexcept nogil:
    """A lane that a trap or a call ends must not have read for the iterations that it never ran."""
    cdef uint32_t i
    if reads_launch_data(load):
        return True
    if not dominates(load.block, hoister.last_sure) or not is_invariant(hoister, arg(load, 0)):
        return False
    if load.op == Op.SCALAR_BUFFER_LOAD:  # No store changes what it reads, and it cannot fault.
        return is_invariant(hoister, arg(load, 1))
    if hoister.is_ordered:
        return reads_fixed_bytes(hoister.aliases, load) and not may_stop_lanes(hoister.dag)
    if reads_fixed_bytes(hoister.aliases, load):
        return True
    at = in_any_iteration(hoister, load)
    for i in range(hoister.stores.size):
        if may_overlap(hoister.aliases, &at, &hoister.stores[i].at):
            return False
    return True


cdef inline bint may_stop_lanes(const Dag* dag) noexcept nogil:
    return (
        has_made(dag, Op.TRAP) or has_made(dag, Op.DISCARD) or has_made(dag, Op.INLINE_ASM)
        or has_made(dag, Op.MACHINE_EFFECT) or dag.kernel.calls.makes_calls
    )


# Stores

cdef inline bint is_same_place(const Location* a, const Location* b) noexcept nogil:
    return differ_by_constant(a, b) and a.offset == b.offset and a.size == b.size


cdef bint is_promotable(Hoister* hoister, const Site* site) noexcept nogil:
    """Each iteration must run it once, and only loads of the same bytes before it may overlap."""
    cdef uint32_t i
    store = site.node
    if store.block.loop != hoister.loop or not dominates(store.block, hoister.last_sure):
        return False
    if hoister.loads.size > MOST_LOADS or not is_invariant(hoister, arg(store, 0)):
        return False
    for i in range(hoister.stores.size):
        other = &hoister.stores[i]
        if other != site and may_overlap(hoister.aliases, &site.at, &other.at):
            return False
    for load in hoister.loads:
        if load.op == Op.LOAD:
            at = in_any_iteration(hoister, load)
            if may_overlap(hoister.aliases, &site.at, &at):
                if not is_same_place(&site.at, &at) or not precedes(load, store):
                    return False
    return True


cdef bint precedes(const Node* a, const Node* b) noexcept nogil:
    """Whether it comes earlier in the order of the blocks."""
    if a.block != b.block:
        return a.block.index < b.block.index
    while a != NULL and a != b:
        a = a.next
    return a == b


cdef void promote(Hoister* hoister, const Site* site) noexcept nogil:
    cdef Node* carried = NULL
    dag, loop, store = hoister.dag, hoister.loop, site.node
    derive_from(dag, store)
    for load in hoister.loads:
        if load.op == Op.LOAD and contains(loop, load.block):
            at = locate(hoister.aliases, load)
            if is_same_place(&site.at, &at):
                carried = carry(dag, loop, store) if carried == NULL else carried
                replace_load(dag, load, carried)
    latch = latch_of(loop)
    after = other_succ(latch, loop.header)
    if after.preds.size > 1:
        after = split_edge(dag, latch, after)
    move_before(store, after.body.first)
    hoister.bytes += max(site.at.size, 4U)


cdef Node* carry(Dag* dag, const Loop* loop, Node* store) noexcept nogil:
    """Makes the phi that stands for the bytes at the top of each iteration."""
    cdef uint32_t bits = 8 * store.access.size, i
    preheader, address = open_preheader(dag, loop), arg(store, 0)
    first = pin(dag, preheader, preheader.body.last, Op.LOAD, bits, 1, &address)
    first.access = store.access
    phi = new_phi(dag, loop.header, bits)
    stored = resize(dag, Op.ZEXT, bits, arg(store, 1))
    for i in range(2):
        append_arg(dag, phi, stored if i == back_index(loop) else first)
    return phi
