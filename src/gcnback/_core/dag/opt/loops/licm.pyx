"""This is loop-invariant code motion (LICM) for loads. Arithmetic needs none, because dag/placement
puts each pure node outside the loops in which it is invariant.

A load moves to the preheader if its address is ready there, no store of the loop may overlap it,
and nothing in the loop orders memory. Loads are never speculated, so the first iteration must be
sure to run it. Only innermost loops are tried, and each takes a limited number of registers.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.alias cimport (
    Aliases, Location, locate, may_overlap, new_aliases, orders_memory,
)
from gcnback._core.dag.analysis.availability cimport Search, is_ready
from gcnback._core.dag.analysis.loop_shape cimport (
    back_index, exits_only_from, has_one_entry_and_latch, latch_of,
)
from gcnback._core.dag.cfg cimport analyze, split_edge
from gcnback._core.dag.node cimport Block, Loop, Node, Op, arg, dominates
from gcnback._core.support.arena cimport Vec

cdef enum:
    MOST_STORES = 64
    MOST_BYTES = 128  # What is hoisted stays in registers throughout the loop.

cdef struct Hoister:
    Aliases* aliases
    Search search
    Vec[Location] stores  # These are the stores of the loop in hand.


cdef int hoist_loads(Dag* dag) noexcept nogil:
    analyze(dag)
    if dag.loops.size == 0 or dag.irreducible:
        return 0
    cdef Hoister* hoister = dag.arena.make[Hoister]()
    cdef int count = 0
    hoister.aliases, hoister.search.dag = new_aliases(dag), dag
    for loop in dag.loops:
        if not loop.has_children and has_one_entry_and_latch(loop) and list_stores(hoister, loop):
            count += hoist_from(hoister, loop)
    analyze(dag)
    return count


cdef bint list_stores(Hoister* hoister, const Loop* loop) noexcept nogil:
    """Returns False if no load can leave the loop."""
    cdef uint32_t i
    dag = hoister.aliases.dag
    hoister.stores.size = 0
    for i in range(loop.header.index, loop.last.index + 1):
        for n in dag.blocks[i].body:
            if orders_memory(n) or hoister.stores.size > MOST_STORES:
                return False
            if n.op == Op.STORE:
                hoister.stores.push(dag.arena, locate(hoister.aliases, n))
    return True


cdef bint is_hoistable(Hoister* hoister, const Loop* loop, Node* load) noexcept nogil:
    cdef uint32_t i
    if not is_ready(&hoister.search, arg(load, 0), loop.header.index, preheader_of(loop)):
        return False
    if load.op == Op.SCALAR_BUFFER_LOAD:  # No store changes what it reads.
        return is_ready(&hoister.search, arg(load, 1), loop.header.index, preheader_of(loop))
    at = locate(hoister.aliases, load)
    for i in range(hoister.stores.size):
        if may_overlap(hoister.aliases, &at, &hoister.stores[i]):
            return False
    return True


cdef inline Block* preheader_of(const Loop* loop) noexcept nogil:
    return loop.header.preds[1 - back_index(loop)]


cdef void move_to_preheader(Dag* dag, const Loop* loop, Node* load) noexcept nogil:
    preheader = preheader_of(loop)
    if preheader.succs.size > 1:
        preheader = split_edge(dag, preheader, loop.header)
    load.block.body.remove(load)
    preheader.body.insert_before(preheader.body.last, load)
    load.block = preheader


cdef int hoist_from(Hoister* hoister, const Loop* loop) noexcept nogil:
    """It hoists only from blocks that the first iteration is sure to run."""
    cdef uint32_t hoisted_bytes = 0, i
    cdef int count = 0
    dag, latch = hoister.aliases.dag, latch_of(loop)
    last_sure = latch if exits_only_from(dag, loop, latch) else loop.header
    for i in range(loop.header.index, last_sure.index + 1):
        if not dominates(dag.blocks[i], last_sure):
            continue
        following = dag.blocks[i].body.first
        while (n := following) != NULL:
            following = n.next
            if n.op not in (Op.LOAD, Op.SCALAR_BUFFER_LOAD) or hoisted_bytes >= MOST_BYTES:
                continue
            if is_hoistable(hoister, loop, n):
                move_to_preheader(dag, loop, n)
                hoisted_bytes += max(<uint32_t>n.access.size, 4U)
                count += 1
    return count
