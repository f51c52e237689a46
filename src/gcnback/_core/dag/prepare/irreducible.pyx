"""Masks are kept for loops with one header, so a cycle with several entries must get one.

Node splitting would do that by copying blocks, which can take exponential space and would part
lanes at convergent nodes. As LLVM's FixIrreducible does, this sends the edges into the entries
through a dispatcher, which becomes the header.

The entries of such a cycle have one immediate dominator, and reach each other below it. Only edges
that enter the blocks under an entry are moved, so every value still dominates its uses.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.cfg cimport analyze, split_incoming_edge
from gcnback._core.dag.node cimport Block, BlockPointer, derive_from_block, dominates
from gcnback._core.dag.prepare.dispatcher cimport (
    close_destination, divert_edge, new_dispatcher, open_destination,
)
from gcnback._core.support.arena cimport Vec


cdef int make_reducible(Dag* dag) noexcept nogil:
    cdef int count = 0
    analyze(dag)
    while dag.irreducible:
        count += add_dispatchers(dag)
        analyze(dag)
    return count


cdef void collect_entries(Dag* dag, Block* first, char* taken, Vec[Block*]* entries) noexcept nogil:
    """Searches backwards among its siblings. The earlier ones are taken, so it finds a cycle."""
    cdef uint32_t done = 0
    entries.size = 0
    entries.push(dag.arena, first)
    taken[first.index] = True
    while done < entries.size:
        entry = entries[0][done]
        done += 1
        for sibling in entry.preds:
            while sibling != first.idom and sibling.idom != first.idom:
                sibling = sibling.idom
            if sibling != first.idom and not taken[sibling.index]:
                taken[sibling.index] = True
                entries.push(dag.arena, sibling)


cdef int add_dispatchers(Dag* dag) noexcept nogil:
    cdef Vec[Block*]* entries = dag.arena.make[Vec[BlockPointer]]()
    cdef char* taken = dag.arena.make[char](dag.blocks.size)
    cdef uint32_t i
    cdef int count = 0
    for i in range(1, dag.blocks.size):
        if not taken[i]:
            collect_entries(dag, dag.blocks[i], taken, entries)
            if entries.size > 1:
                add_dispatcher(dag, entries)
                count += 1
    return count


cdef void add_dispatcher(Dag* dag, Vec[Block*]* entries) noexcept nogil:
    cdef uint32_t i
    derive_from_block(dag, entries.items[0])
    dispatcher = new_dispatcher(dag, entries.size)
    for entry in entries[0]:
        open_destination(dispatcher, entry)
        for i in reversed(range(entry.preds.size)):
            if dominates(entry, entry.preds[i]):
                continue
            if entry.preds[i].succs.size > 1:  # Both of its edges may go to the dispatcher.
                split_incoming_edge(dag, entry, i)
            divert_edge(dispatcher, i)
        close_destination(dispatcher)
