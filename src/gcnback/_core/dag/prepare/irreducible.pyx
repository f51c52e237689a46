"""The entries of such a cycle have one immediate dominator, and reach each other below it.

Only edges that enter the blocks under an entry are moved, so every value still dominates its uses.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport append_arg, constant, icmp, new_phi, undef
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, redirect_edge, split_edge
from gcnback._core.dag.node cimport EQ, Block, BlockPointer, Node, arg, derive_from_block, dominates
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


cdef void pad(Dag* dag, Node* phi, uint32_t arity) noexcept nogil:
    while phi.arity < arity:
        append_arg(dag, phi, undef(dag, phi.bits))


cdef void divert_edges(Dag* dag, Block* entry, Node* selector, uint32_t number) noexcept nogil:
    """Sends the edges into `entry` to the selector's block, which gets a twin of each phi."""
    cdef uint32_t i
    header = selector.block
    before_twins = header.phis.last
    for phi in entry.phis:
        pad(dag, new_phi(dag, header, phi.bits), header.preds.size)
    for i in reversed(range(entry.preds.size)):
        source = entry.preds[i]
        if dominates(entry, source):
            continue
        append_arg(dag, selector, constant(dag, 32, number))
        twin = before_twins.next
        for phi in entry.phis:
            append_arg(dag, twin, arg(phi, i))
            twin = twin.next
        if source.succs.size > 1:  # both of its edges may come here
            source = split_edge(dag, source, entry)
        redirect_edge(dag, source, entry, header)


cdef void add_dispatcher(Dag* dag, Vec[Block*]* entries) noexcept nogil:
    cdef uint32_t last = entries.size - 1, i
    derive_from_block(dag, entries[0][0])
    header = new_block(dag)
    selector = new_phi(dag, header, 32)
    for i in range(entries.size):
        divert_edges(dag, entries[0][i], selector, i)
    for phi in header.phis:
        pad(dag, phi, header.preds.size)
    test, twin = header, selector.next
    for i in range(entries.size):
        entry = entries[0][i]
        if i == last:
            jump(dag, test, entry)
        else:
            following = new_block(dag)
            branch(dag, test, icmp(dag, EQ, selector, constant(dag, 32, i)), entry, following)
            test = following
        for phi in entry.phis:
            append_arg(dag, phi, twin)
            twin = twin.next
