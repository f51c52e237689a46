"""Clang copies a kernel's struct argument, or the initializer of a local table, to the stack. If
the kernel then indexes it with a variable, every lane would keep a copy in scratch memory.

LLVM looks for an alloca whose only write is a memcpy. Here a copy is loads and stores already, so
an object qualifies if its stores cover it, and each stores what was loaded from the same offset of
one source in constant memory. Its loads then go to that source.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memset

from gcnback._core.dag.analysis.alias cimport is_plain
from gcnback._core.dag.builder cimport binary, constant, erase, find, resize, set_arg
from gcnback._core.dag.node cimport INVARIANT, Node, Op, arg, derive_from, is_lifetime_marker
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    SMALLEST_OBJECT = 36  # A few selects are quicker than a load.
    LARGEST_OBJECT = 1 << 14
    MOST_STEPS = 8  # An address may have so many offsets.

# This is an address in the object, or an access there.
cdef struct Site:
    Node* node
    uint32_t offset
    uint32_t steps
    bint varies

cdef struct Copy:
    Dag* dag
    Node* source  # The object's first byte is at source + start.
    uint64_t start
    uint32_t align_log2
    char* is_copied  # There is one for each byte.
    bint is_indexed
    Vec[Site] addresses
    Vec[Node*] loads
    Vec[Node*] writes  # These are the stores and the lifetime markers.


cdef int forward_constant_copies(Dag* dag) noexcept nogil:
    cdef uint32_t index
    cdef int count = 0
    for index in range(dag.frame.size):
        if SMALLEST_OBJECT <= dag.frame[index].size <= LARGEST_OBJECT:
            count += forward(dag, index)
    return count


cdef bint forward(Dag* dag, uint32_t index) noexcept nogil:
    cdef Copy* copy = dag.arena.make[Copy]()
    cdef uint32_t size = dag.frame[index].size
    start = find(dag, Op.FRAME, 32, 0, NULL, index)
    copy.dag, copy.is_copied = dag, dag.arena.make[char](size)
    if start == NULL or not find_sites(copy, start, size) or not copy.is_indexed:
        return False
    if memchr(copy.is_copied, False, size) != NULL:
        return False
    for load in copy.loads:
        read_source(copy, load)
    for write in copy.writes:
        erase(dag, write)
    dag.frame[index].size = 0
    return True


cdef bint find_sites(Copy* copy, Node* start, uint32_t size) noexcept nogil:
    cdef bint varies
    arena = copy.dag.arena
    copy.addresses.push(arena, Site(start, 0, 0, False))
    while copy.addresses.size:
        site = copy.addresses.pop()
        for use in site.node.uses:
            user = use.user
            if use != user.args:
                return False
            if user.op == Op.PTR_ADD and site.steps < MOST_STEPS:
                step = arg(user, 1)
                varies = site.varies or step.op != Op.CONST
                moved = Site(user, site.offset + step.imm, site.steps + 1, varies)
                copy.addresses.push(arena, moved)
            elif user.op == Op.LOAD and is_plain(user):
                copy.loads.push(arena, user)
                copy.is_indexed |= site.varies
            elif is_lifetime_marker(user) or is_copying(copy, user, &site, size):
                copy.writes.push(arena, user)
            else:
                return False
    return True


cdef bint is_copying(Copy* copy, const Node* store, const Site* site, uint32_t size) noexcept nogil:
    if store.op != Op.STORE or not is_plain(store) or site.varies or site.offset >= size:
        return False
    load, bytes = arg(store, 1), store.access.size
    if load.op != Op.LOAD or not is_plain(load) or load.access.space != Space.CONSTANT:
        return False
    if load.access.size != bytes or site.offset + bytes > size:
        return False
    if not take_source(copy, load, site.offset):
        return False
    memset(copy.is_copied + site.offset, True, bytes)
    return True


cdef bint take_source(Copy* copy, const Node* load, uint32_t offset) noexcept nogil:
    """The source must be a leaf, which has one value wherever the object is read."""
    cdef uint64_t start = 0ULL - offset
    cdef uint32_t _
    source = arg(load, 0)
    for _ in range(MOST_STEPS):
        if source.op == Op.PTR_ADD and arg(source, 1).op == Op.CONST:
            source, start = arg(source, 0), start + arg(source, 1).imm
    if source.op not in (Op.INPUT, Op.ADDRESS, Op.ARGUMENT):
        return False
    if offset == 0:
        copy.align_log2 = load.access.align_log2
    if copy.source == NULL:
        copy.source, copy.start = source, start
    return copy.source == source and copy.start == start


cdef void read_source(Copy* copy, Node* load) noexcept nogil:
    dag, address = copy.dag, arg(load, 0)
    derive_from(dag, load)
    offset = constant(dag, 32, 0)
    while address.op == Op.PTR_ADD:
        offset = binary(dag, Op.ADD, offset, arg(address, 1))
        address = arg(address, 0)
    address = binary(dag, Op.PTR_ADD, copy.source, resize(dag, Op.ZEXT, 64, offset))
    set_arg(dag, load, 0, binary(dag, Op.PTR_ADD, address, constant(dag, 64, copy.start)))
    load.access.space, load.access.flags = Space.CONSTANT, load.access.flags | INVARIANT
    load.access.align_log2 = min(<uint32_t>load.access.align_log2, copy.align_log2)
