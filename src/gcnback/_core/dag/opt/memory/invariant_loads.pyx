"""A uniform load can go through the scalar cache, but that cache sees no store. This pass sets the
INVARIANT flag where that is safe, as LLVM sets `amdgpu.noclobber`. It needs no search for each
load: one walk records the earliest write to each kind of origin, and a second compares times.

A load is invariant if no write to its bytes can happen before it.

The wave's own writes come earlier in the order of blocks, or in a loop around both. Any other
write races with the load unless something before the load synchronizes with it; then it may be
anywhere in the kernel or, given a wide enough scope, in another kernel or on the host.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.alias cimport (
    Aliases, Location, are_apart, is_noalias, is_plain, locate, new_aliases, orders_memory,
    origin_of, reads_fixed_bytes,
)
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport INVARIANT, VOLATILE, Node, Op, Ordering, Scope, arg, has_made
from gcnback._core.dag.resources cimport is_resource_access
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    NEVER = 0x7FFFFFFF
    NO_INSTANCE = 0x7FFFFFFF
    MOST_TAGGED_WRITES = 32

cdef struct Write:
    Location at
    uint32_t time

# These are the earliest times at which things can happen. Time counts pinned nodes, from 1.
cdef struct History:
    Aliases* aliases
    uint32_t any_write
    uint32_t unknown_write  # It is through a pointer that may come from any other.
    uint32_t shared_write  # It is to an origin that is not noalias.
    Vec[uint32_t] noalias_write  # It is indexed by the argument's offset.
    uint32_t synchronization
    uint32_t wide_synchronization  # It is with more than the workgroup.
    Vec[Write] tagged_writes  # These are not in the times above, since a tag may tell them apart.
    Vec[Node*] loads


cdef int mark_invariant_loads(Dag* dag) noexcept nogil:
    cdef Vec[Node*] loads = find_invariant_loads(dag)
    cdef int count = 0
    for load in loads:
        count += not load.access.flags & INVARIANT
        load.access.flags |= INVARIANT
    return count


cdef Vec[Node*] find_invariant_loads(Dag* dag) noexcept nogil:
    cdef History* history = dag.arena.make[History]()
    cdef uint32_t time = 0
    if not has_made(dag, Op.LOAD):
        return history.loads
    analyze(dag)
    record_history(dag, history)
    for block in dag.blocks:
        for n in block.body:
            time += 1
            if n.op == Op.LOAD and is_plain(n) and is_invariant(history, n, time):
                history.loads.push(dag.arena, n)
    return history.loads


cdef void record_history(Dag* dag, History* history) noexcept nogil:
    cdef uint32_t time = 0, earliest = 0
    history.aliases = new_aliases(dag)
    history.any_write = history.unknown_write = history.shared_write = NEVER
    history.synchronization = history.wide_synchronization = NEVER
    if dag.kernel.is_function:  # Its callers may have done anything.
        record_write(history, NULL, 0)
        history.synchronization = history.wide_synchronization = 0
    for block in dag.blocks:
        if block.loop != NULL and block.loop.parent == NULL and block.loop.header == block:
            earliest = time + 1
        for n in block.body:
            time += 1
            if block.loop == NULL:
                earliest = time
            record(history, n, 1 if dag.irreducible else earliest)


cdef inline void note(uint32_t* earliest, uint32_t time) noexcept nogil:
    earliest[0] = min(earliest[0], time)


cdef void record_write(History* history, const Node* origin, uint32_t time) noexcept nogil:
    note(&history.any_write, time)
    if origin == NULL:
        note(&history.unknown_write, time)
    elif not is_noalias(origin):
        note(&history.shared_write, time)
    else:
        while history.noalias_write.size <= origin.imm:
            history.noalias_write.push(history.aliases.dag.arena, NEVER)
        note(&history.noalias_write[origin.imm], time)


cdef void record_access(History* history, Node* n, uint32_t time) noexcept nogil:
    if n.op == Op.STORE and n.imm and history.tagged_writes.size < MOST_TAGGED_WRITES:
        write = Write(locate(history.aliases, n), time)
        history.tagged_writes.push(history.aliases.dag.arena, write)
    else:
        record_write(history, origin_of(history.aliases, arg(n, 0)), time)


cdef void record(History* history, Node* n, uint32_t time) noexcept nogil:
    cdef bint is_wide = n.access.flags & VOLATILE or n.access.scope > Scope.WORKGROUP
    if n.op in (Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        if n.access.space not in (Space.LDS, Space.PRIVATE, Space.REGION):
            record_access(history, n, time)
    if not orders_memory(n) or n.op in (Op.TRAP, Op.SCHEDULE_HINT):
        return
    if is_resource_access(n) and not is_wide and not n.access.ordering:
        record_write(history, NULL, time)
        return
    if n.op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        if n.access.ordering <= Ordering.MONOTONIC and not n.access.flags & VOLATILE:
            return
    elif n.op in (Op.BARRIER, Op.WAVE_BARRIER):
        is_wide = False
    elif n.op != Op.FENCE:
        record_write(history, NULL, time)
        is_wide = True
    note(&history.synchronization, time)
    if is_wide:
        note(&history.wide_synchronization, time)


cdef uint32_t first_write(History* history, const Node* origin) noexcept nogil:
    if origin == NULL:
        return history.any_write
    if not is_noalias(origin):
        return min(history.unknown_write, history.shared_write)
    if origin.imm >= history.noalias_write.size:
        return history.unknown_write
    return min(history.unknown_write, history.noalias_write[origin.imm])


cdef uint32_t first_tagged_write(History* history, const Node* load) noexcept nogil:
    """Scopes speak of one work-item, so they do not count where others' writes can be seen."""
    cdef uint32_t time = NEVER, i
    at = locate(history.aliases, load)
    at.block = NULL
    if history.synchronization != NEVER:
        at.instance = NO_INSTANCE
    for i in range(history.tagged_writes.size):
        if not are_apart(history.aliases, &at, &history.tagged_writes[i].at):
            note(&time, history.tagged_writes[i].time)
    return time


cdef bint is_invariant(History* history, Node* load, uint32_t time) noexcept nogil:
    if load.access.space != Space.GLOBAL:
        return load.access.space in (Space.CONSTANT, Space.CONSTANT32)
    if reads_fixed_bytes(history.aliases, load):
        return True
    origin = origin_of(history.aliases, arg(load, 0))
    if history.wide_synchronization <= time and not is_noalias(origin):
        return False
    written = first_write(history, origin)
    if history.tagged_writes.size:
        written = min(written, first_tagged_write(history, load))
    return written == NEVER if history.synchronization <= time else written > time
