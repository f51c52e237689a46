"""This is redundant load elimination, store-to-load forwarding and dead store elimination, in one
walk.

There is no memory SSA. A table remembers the latest access to each base and offset. A load takes
its value from that access if it dominates the load, and none of the writes that can run between
them may overlap it. The order of the blocks makes those writes one slice of a list, and a long
slice is not searched. A store is dead if a later one of its block covers it before anything reads.

It requires addresses of the form base + constant, which separate-offsets leaves.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.alias cimport (
    Aliases, Location, differ_by_constant, is_plain, locate, may_overlap, new_aliases,
    orders_memory, reads_fixed_bytes, reads_launch_data,
)
from gcnback._core.dag.analysis.node_map cimport Table, insert, lookup
from gcnback._core.dag.builder cimport erase, extract
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport Block, Node, Op, arg, contains, derive_from, dominates
from gcnback._core.dag.opt.memory.loads cimport replace_load
from gcnback._core.dag.resources cimport INTO_LDS, is_resource_access, request_of
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    WINDOW = 64  # So many writes may lie between two accesses, or nodes between two stores.
    WIDEST_SOURCE = 64  # Narrower loads can find so many bytes of a wide access.

cdef struct Eliminator:
    Dag* dag
    Aliases* aliases
    Vec[Node*] writes  # These are the stores and all that orders memory, in order.
    uint32_t* writes_through  # For each node id, so many writes come no later than the node.
    Table latest  # Its keys are a base and an offset.


cdef int eliminate_accesses(Dag* dag) noexcept nogil:
    cdef Eliminator* eliminator = dag.arena.make[Eliminator]()
    cdef int count = 0
    analyze(dag)
    eliminator.dag, eliminator.aliases = dag, new_aliases(dag)
    list_writes(eliminator)
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if is_plain(n):
                count += visit_access(eliminator, n)
    return count


cdef void list_writes(Eliminator* eliminator) noexcept nogil:
    dag = eliminator.dag
    eliminator.writes_through = dag.arena.make[uint32_t](dag.node_count)
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.STORE or orders_memory(n):
                eliminator.writes.push(dag.arena, n)
            eliminator.writes_through[n.id] = eliminator.writes.size


cdef inline uint64_t key_of(const Location* at, uint32_t displacement) noexcept nogil:
    return <uint64_t>(at.base.id + 1) << 32 | <uint32_t>(at.offset + displacement)


cdef bint visit_access(Eliminator* eliminator, Node* n) noexcept nogil:
    cdef bint changed = False
    cdef uint32_t dword
    dag = eliminator.dag
    derive_from(dag, n)
    at = locate(eliminator.aliases, n)
    earlier = lookup(&eliminator.latest, key_of(&at, 0))
    if n.op == Op.LOAD:
        if earlier != NULL and earlier.op != Op.DEAD:
            value = known_value(eliminator, n, &at, earlier)
            if value != NULL:
                replace_load(dag, n, value)
                return True
    elif earlier != NULL and earlier.op == Op.STORE and hides(eliminator, n, &at, earlier):
        eliminator.writes[eliminator.writes_through[earlier.id] - 1] = NULL
        erase(dag, earlier)
        changed = True
    for dword in range((min(at.size, <uint32_t>WIDEST_SOURCE) + 3) // 4):
        insert(dag.arena, &eliminator.latest, key_of(&at, 4 * dword), n)
    return changed


cdef inline bint covers(const Location* outer, const Location* inner) noexcept nogil:
    cdef uint64_t distance = <uint64_t>inner.offset - <uint64_t>outer.offset
    return (
        differ_by_constant(outer, inner)
        and distance < outer.size
        and distance + inner.size <= outer.size
    )


cdef uint32_t last_write_before(Eliminator* eliminator, Node* load, Block* source) noexcept nogil:
    """All of a loop that the path from `source` enters can run before the load."""
    loop, last = load.block.loop, load
    while not contains(loop, source):
        last, loop = loop.last.body.last, loop.parent
    return eliminator.writes_through[last.id]


cdef bint may_be_overwritten(
    Eliminator* eliminator, Node* load, Location at, Node* earlier
) noexcept nogil:
    cdef uint32_t first = eliminator.writes_through[earlier.id], end, i
    if earlier.op == Op.LOAD and reads_fixed_bytes(eliminator.aliases, load):
        return False
    if earlier.block == load.block:
        end = eliminator.writes_through[load.id]
    elif eliminator.dag.irreducible:
        return True
    else:
        end = last_write_before(eliminator, load, earlier.block)
        at.block = NULL
    if end - first > WINDOW:
        return True
    for i in range(first, end):
        if eliminator.writes[i] != NULL and conflicts(eliminator, eliminator.writes[i], &at):
            return True
    return False


cdef bint conflicts(Eliminator* eliminator, const Node* n, const Location* at) noexcept nogil:
    if is_resource_access(n) and not n.access.ordering:
        return at.space != Space.LDS or request_of(n).traits & INTO_LDS != 0
    if not is_plain(n):
        return orders_memory(n)
    other = locate(eliminator.aliases, n)
    return may_overlap(eliminator.aliases, at, &other)


cdef bint move_to_entry(Dag* dag, Node* load) noexcept nogil:
    """The size of the workgroup, say, is then read once rather than in each branch."""
    if not reads_launch_data(load):
        return False
    entry = dag.blocks[0]
    load.block.body.remove(load)
    entry.body.insert_before(entry.body.last, load)
    load.block = entry
    return True


cdef Node* known_value(
    Eliminator* eliminator, Node* load, const Location* at, Node* earlier
) noexcept nogil:
    source = locate(eliminator.aliases, earlier)
    value = arg(earlier, 1) if earlier.op == Op.STORE else earlier
    if not covers(&source, at) or value.bits < 8 * source.size:
        return NULL
    if not dominates(earlier.block, load.block) and not move_to_entry(eliminator.dag, earlier):
        return NULL
    if may_be_overwritten(eliminator, load, at[0], earlier):
        return NULL
    return extract(eliminator.dag, value, 8 * (at.offset - source.offset), 8 * at.size)


cdef bint hides(
    Eliminator* eliminator, Node* store, const Location* at, Node* earlier
) noexcept nogil:
    """Whether it overwrites an earlier store before anything can read that."""
    cdef uint32_t _
    hidden = locate(eliminator.aliases, earlier)
    if earlier.block != store.block or not covers(at, &hidden):
        return False
    n = earlier.next
    for _ in range(WINDOW):
        if n == store:
            return True
        if (n.op != Op.STORE or not is_plain(n)) and conflicts(eliminator, n, &hidden):
            return False
        n = n.next
    return False
