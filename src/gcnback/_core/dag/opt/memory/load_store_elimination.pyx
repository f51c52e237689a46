"""A table remembers the latest access to each address. A load takes its value from there if that
access dominates it and none of the few writes that can run between them may overlap it.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.alias cimport (
    Aliases, Location, differ_by_constant, is_plain, locate, may_overlap, new_aliases,
    orders_memory,
)
from gcnback._core.dag.analysis.node_map cimport Table, insert, lookup
from gcnback._core.dag.builder cimport constant, erase, extract, make, replace, resize
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport (
    SIGN_EXTENDS, Block, Node, NodePointer, Op, arg, contains, derive_from, dominates,
)
from gcnback._core.dag.opt.loops.licm cimport hoist_loads
from gcnback._core.dag.resources cimport INTO_LDS, is_resource_access, request_of
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    WINDOW = 64  # writes between two accesses, or nodes between two stores
    WIDEST_SOURCE = 64  # bytes of a wide access that narrower loads can find

cdef struct Optimizer:
    Dag* dag
    Aliases* aliases
    Vec[Node*] writes  # stores, and all that orders memory, in the order of blocks
    uint32_t* writes_through  # by node id: how many come before it, and itself
    Table latest  # by base and offset


cdef int optimize_memory(Dag* dag) noexcept nogil:
    cdef Optimizer* optimizer = dag.arena.make[Optimizer]()
    cdef int count = 0
    analyze(dag)
    optimizer.dag, optimizer.aliases = dag, new_aliases(dag)
    list_writes(optimizer)
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if is_plain(n):
                count += visit_access(optimizer, n)
    if dag.loops.size and not dag.irreducible:
        count += hoist_loads(optimizer.aliases)
    return count


cdef void list_writes(Optimizer* optimizer) noexcept nogil:
    dag = optimizer.dag
    optimizer.writes_through = dag.arena.make[uint32_t](dag.node_count)
    for block in dag.blocks:
        for n in block.body:
            if n.op == Op.STORE or orders_memory(n):
                optimizer.writes.push(dag.arena, n)
            optimizer.writes_through[n.id] = optimizer.writes.size


cdef inline uint64_t key_of(const Location* at, uint32_t displacement) noexcept nogil:
    return <uint64_t>(at.base.id + 1) << 32 | <uint32_t>(at.offset + displacement)


cdef bint visit_access(Optimizer* optimizer, Node* n) noexcept nogil:
    cdef bint changed = False
    cdef uint32_t dword
    dag = optimizer.dag
    derive_from(dag, n)
    at = locate(optimizer.aliases, n)
    earlier = lookup(&optimizer.latest, key_of(&at, 0))
    if n.op == Op.LOAD:
        value = initial_value(dag, &at)
        if value == NULL and earlier != NULL and earlier.op != Op.DEAD:
            value = known_value(optimizer, n, &at, earlier)
        if value != NULL:
            extension = Op.SEXT if n.access.flags & SIGN_EXTENDS else Op.ZEXT
            replace(dag, n, resize(dag, extension, n.bits, value))
            return True
    elif earlier != NULL and earlier.op == Op.STORE and hides(optimizer, n, &at, earlier):
        optimizer.writes[optimizer.writes_through[earlier.id] - 1] = NULL
        erase(dag, earlier)
        changed = True
    for dword in range((min(at.size, <uint32_t>WIDEST_SOURCE) + 3) // 4):
        insert(dag.arena, &optimizer.latest, key_of(&at, 4 * dword), n)
    return changed


cdef Node* initial_value(Dag* dag, const Location* at) noexcept nogil:
    """Of bytes in a constant global."""
    cdef Node** parts
    cdef uint32_t i
    if at.base.op != Op.ADDRESS:
        return NULL
    variable = &dag.module.globals[at.base.imm]
    if not variable.is_constant or variable.data == NULL or variable.relocations.size:
        return NULL
    if at.offset < 0 or <uint64_t>at.offset + at.size > variable.size:
        return NULL
    parts = dag.arena.make[NodePointer](at.size)
    for i in range(at.size):
        parts[i] = constant(dag, 8, variable.data[at.offset + i])
    return make(dag, Op.CONCAT, 8 * at.size, at.size, parts, 0, 0)


cdef inline bint covers(const Location* outer, const Location* inner) noexcept nogil:
    cdef uint64_t distance = <uint64_t>inner.offset - <uint64_t>outer.offset
    return (
        differ_by_constant(outer, inner)
        and distance < outer.size
        and distance + inner.size <= outer.size
    )


cdef uint32_t last_write_before(Optimizer* optimizer, Node* load, Block* source) noexcept nogil:
    """All of a loop that the path from `source` enters can run before the load."""
    loop, last = load.block.loop, load
    while not contains(loop, source):
        last, loop = loop.last.body.last, loop.parent
    return optimizer.writes_through[last.id]


cdef bint may_be_overwritten(
    Optimizer* optimizer, Node* load, const Location* at, Node* earlier
) noexcept nogil:
    cdef uint32_t first = optimizer.writes_through[earlier.id], end, i
    if earlier.block == load.block:
        end = optimizer.writes_through[load.id]
    elif optimizer.dag.irreducible or not dominates(earlier.block, load.block):
        return True
    else:
        end = last_write_before(optimizer, load, earlier.block)
    if end - first > WINDOW:
        return True
    for i in range(first, end):
        if optimizer.writes[i] != NULL and conflicts(optimizer, optimizer.writes[i], at):
            return True
    return False


cdef bint conflicts(Optimizer* optimizer, const Node* n, const Location* at) noexcept nogil:
    if is_resource_access(n) and not n.access.ordering:
        return at.space != Space.LDS or request_of(n).traits & INTO_LDS != 0
    if not is_plain(n):
        return orders_memory(n)
    other = locate(optimizer.aliases, n)
    return may_overlap(optimizer.aliases, at, &other)


cdef Node* known_value(
    Optimizer* optimizer, Node* load, const Location* at, Node* earlier
) noexcept nogil:
    source = locate(optimizer.aliases, earlier)
    value = arg(earlier, 1) if earlier.op == Op.STORE else earlier
    if not covers(&source, at) or value.bits < 8 * source.size:
        return NULL
    if may_be_overwritten(optimizer, load, at, earlier):
        return NULL
    return extract(optimizer.dag, value, 8 * (at.offset - source.offset), 8 * at.size)


cdef bint hides(
    Optimizer* optimizer, Node* store, const Location* at, Node* earlier
) noexcept nogil:
    """Whether it overwrites an earlier store before anything can read that."""
    cdef uint32_t _
    hidden = locate(optimizer.aliases, earlier)
    if earlier.block != store.block or not covers(at, &hidden):
        return False
    n = earlier.next
    for _ in range(WINDOW):
        if n == store:
            return True
        if (n.op != Op.STORE or not is_plain(n)) and conflicts(optimizer, n, &hidden):
            return False
        n = n.next
    return False
