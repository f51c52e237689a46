"""One access of 16 bytes is far cheaper than four of 4.

This does the work of LLVM's load-store vectorizer. Within a block, it sorts a window of accesses by
base and offset, and takes the longest runs of adjacent ones that one instruction can serve. Loads
move up to the first of a run, and stores down to the last, if they pass nothing that they may
overlap. Values have no types, so the members need not have the same size. A run of loads that
ends within a dword, as three bytes do, reads on to its end if a later load shows that it can.

It requires addresses of the form base + constant, which separate-offsets leaves.
"""
from libc.stdint cimport uint32_t, uint64_t
from libcpp cimport bool

from gcnback._core.dag.analysis.alias cimport (
    Aliases, Location, differ_by_constant, is_plain, locate, may_overlap, new_aliases,
    orders_memory,
)
from gcnback._core.dag.builder cimport erase, extract, make, pin, resize
from gcnback._core.dag.known_bits cimport low_zeros
from gcnback._core.dag.node cimport NONTEMPORAL, SIGN_EXTENDS, Node, Op, arg, derive_from
from gcnback._core.dag.opt.memory.loads cimport replace_load
from gcnback._core.dag.resources cimport only_reads_resource
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up, trailing_zeros
from gcnback._core.support.sort cimport sort
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    WINDOW = 512  # So many accesses are sorted together.
    MOST_PASSED = 64  # An access may move past so many that could conflict with it.
    WIDEST = 16
    LARGEST_ARRAY = 128  # A larger stack object with a variable index stays in memory anyway.
    WIDEST_ALIGNMENT_LOG2 = 4
    PAGE = 4096  # Memory is mapped all the way between two accesses that are nearer than this.
    MOST_TERMS = 4  # So many terms of an address are searched for its alignment.

cdef struct Member:
    Node* node  # It is NULL once it is part of another.
    Location at
    uint32_t stores_before  # It counts those in the window.

cdef struct Merger:
    Dag* dag
    Aliases* aliases
    Vec[Member] window  # It is in the block's order.
    Vec[Member*] by_address
    uint32_t stores
    uint32_t padding  # The latest run loads so many bytes that nothing needs.
    bint only_stack_bytes
    int count


cdef int merge_accesses(Dag* dag) noexcept nogil:
    return merge(dag, False)


cdef int merge_stack_bytes(Dag* dag) noexcept nogil:
    for frame_object in dag.frame:
        if 0 < frame_object.size <= LARGEST_ARRAY:
            count = merge(dag, True)  # A swap's second run of stores is in the way of its first.
            return count + merge(dag, True) if count else 0
    return 0


cdef int merge(Dag* dag, bint only_stack_bytes) noexcept nogil:
    cdef Merger* merger = dag.arena.make[Merger]()
    merger.dag, merger.aliases, merger.only_stack_bytes = dag, new_aliases(dag), only_stack_bytes
    for block in dag.blocks:
        for n in block.body:
            if merger.window.size == WINDOW or orders_memory(n) or n == block.body.last:
                merge_window(merger)
            elif merger.stores and only_reads_resource(n):
                merge_window(merger)
            if is_plain(n):
                add_member(merger, n)
    return merger.count


cdef uint32_t alignment_log2(Dag* dag, const Node* address) noexcept nogil:
    cdef uint32_t zeros = WIDEST_ALIGNMENT_LOG2, _
    for _ in range(MOST_TERMS):
        if address.op == Op.PTR_ADD:
            zeros, address = min(zeros, low_zeros(arg(address, 1))), arg(address, 0)
    if address.op == Op.ADDRESS:
        return min(zeros, trailing_zeros(max(dag.module.globals[address.imm].alignment, 1U)))
    return min(zeros, low_zeros(address))


cdef void add_member(Merger* merger, Node* n) noexcept nogil:
    n.access.align_log2 = max(<uint32_t>n.access.align_log2, alignment_log2(merger.dag, arg(n, 0)))
    merger.window.push(merger.dag.arena, Member(n, locate(merger.aliases, n), merger.stores))
    merger.stores += n.op == Op.STORE
    if merger.only_stack_bytes:  # By scopes, a swap's first run would merge and block the other.
        merger.window.back().at.tag = NULL


cdef inline uint64_t group_of(const Member* member) noexcept nogil:
    """Loads come before stores."""
    return <uint64_t>(member.node.op == Op.STORE) << 32 | member.at.base.id


cdef bool precedes(Member* a, Member* b) noexcept nogil:
    if group_of(a) != group_of(b):
        return group_of(a) < group_of(b)
    return a.at.offset < b.at.offset if a.at.offset != b.at.offset else a < b


cdef void merge_window(Merger* merger) noexcept nogil:
    cdef uint32_t size = merger.window.size, i, length
    if size > 1:
        merger.by_address.resize(merger.dag.arena, size)
        for i in range(size):
            merger.by_address[i] = &merger.window[i]
        sort(merger.by_address.begin(), merger.by_address.end(), precedes)
        i = 0
        while i < size:
            length = longest_run(merger, &merger.by_address[i], size - i)
            if length > 1:
                merge_run(merger, &merger.by_address[i], length)
            i += length
    merger.window.size = merger.stores = 0


cdef bint is_worthwhile(const Node* first, uint32_t size) noexcept nogil:
    """Whether one instruction takes `size` bytes at the address of `first`; LDS takes pairs."""
    cdef uint32_t alignment = 1U << first.access.align_log2
    if size != 2 and size % 4:
        return False
    if first.access.space in (Space.LDS, Space.FLAT, Space.REGION):
        return size <= alignment or first.access.space == Space.LDS and 8 <= size == 2 * alignment
    return True


cdef bint continues(const Member* a, const Member* b) noexcept nogil:
    if a.node.op != b.node.op or (a.node.access.flags ^ b.node.access.flags) & NONTEMPORAL:
        return False
    return differ_by_constant(&a.at, &b.at) and <uint64_t>b.at.offset - a.at.offset == a.at.size


cdef bint is_readable_up_to(const Member* first, const Member* later, uint32_t size) noexcept nogil:
    if later.node.op != Op.LOAD or first.node.op != Op.LOAD or first.at.space != Space.GLOBAL:
        return False
    cdef uint64_t reach = <uint64_t>later.at.offset - first.at.offset + later.at.size
    return differ_by_constant(&first.at, &later.at) and size <= reach < PAGE


cdef uint32_t longest_run(Merger* merger, Member** run, uint32_t available) noexcept nogil:
    cdef uint32_t length = 1, size = run[0].at.size
    cdef uint32_t widest = WIDEST
    if merger.only_stack_bytes:
        widest = 4 if run[0].at.space == Space.PRIVATE else 0
    elif size == WIDEST and run[0].node.op == Op.LOAD and run[0].at.space == Space.CONSTANT:
        widest = 2 * WIDEST  # The scalar unit takes two descriptors at once.
    while length < available and continues(run[length - 1], run[length]):
        if size + run[length].at.size > widest:
            break
        size += run[length].at.size
        length += 1
    merger.padding = 0
    if 1 < length < available and size > 2 and size % 4:
        if is_readable_up_to(run[0], run[length], align_up(size, 4)):
            if can_meet(merger, run, length):
                merger.padding = align_up(size, 4) - size
                return length
    while length > 1 and not (is_worthwhile(run[0].node, size) and can_meet(merger, run, length)):
        length -= 1
        size -= run[length].at.size
    return 1 if merger.only_stack_bytes and size < 4 else length


cdef Member* meeting_place(Member** run, uint32_t length) noexcept nogil:
    cdef uint32_t i
    place = run[0]
    for i in range(1, length):
        if (run[i] < place) == (place.node.op == Op.LOAD):
            place = run[i]
    return place


cdef bint can_move(Merger* merger, Member* member, Member* place) noexcept nogil:
    cdef bint is_load = member.node.op == Op.LOAD
    cdef uint32_t passed = 0
    if is_load and member.stores_before == place.stores_before:
        return True  # Stores move only after all the loads have.
    other, end = (place, member) if is_load else (member + 1, place)
    while other < end:
        if other.node != NULL and not (is_load and other.node.op == Op.LOAD):
            passed += 1
            if passed > MOST_PASSED or may_overlap(merger.aliases, &member.at, &other.at):
                return False
        other += 1
    return True


cdef bint can_meet(Merger* merger, Member** run, uint32_t length) noexcept nogil:
    cdef uint32_t i
    place = meeting_place(run, length)
    for i in range(length):
        if not can_move(merger, run[i], place):
            return False
    return True


cdef Node* merge_loads(
    Dag* dag, Member** run, uint32_t length, uint32_t size, Node* place
) noexcept nogil:
    cdef uint32_t i
    address = arg(run[0].node, 0)
    wide = pin(dag, place.block, place, Op.LOAD, 8 * size, 1, &address)
    for i in range(length):
        load = run[i].node
        part = extract(dag, wide, 8 * (run[i].at.offset - run[0].at.offset), 8 * load.access.size)
        replace_load(dag, load, part)
    return wide


cdef Node* merge_stores(
    Dag* dag, Member** run, uint32_t length, uint32_t size, Node* place
) noexcept nogil:
    cdef Node* parts[WIDEST]
    cdef Node* operands[2]
    cdef uint32_t i
    for i in range(length):
        parts[i] = resize(dag, Op.ZEXT, 8 * run[i].at.size, arg(run[i].node, 1))
    operands[0] = arg(run[0].node, 0)
    operands[1] = make(dag, Op.CONCAT, 8 * size, length, parts, 0, 0)
    wide = pin(dag, place.block, place, Op.STORE, 0, 2, operands)
    for i in range(length):
        erase(dag, run[i].node)
    return wide


cdef void merge_run(Merger* merger, Member** run, uint32_t length) noexcept nogil:
    """The addresses differ by constants, so the lowest is ready wherever any of them is."""
    cdef uint32_t i
    dag, place = merger.dag, meeting_place(run, length)
    at, access, promises = run[0].at, run[0].node.access, run[0].node.imm
    cdef bint shares_tag = True
    for i in range(1, length):
        at.size += run[i].at.size
        shares_tag &= run[i].node.imm == run[0].node.imm
        access.flags &= run[i].node.access.flags
    at.size += merger.padding
    access.size, access.flags = at.size, access.flags & ~SIGN_EXTENDS
    derive_from(dag, place.node)
    if place.node.op == Op.LOAD:
        wide = merge_loads(dag, run, length, at.size, place.node)
    else:
        wide = merge_stores(dag, run, length, at.size, place.node)
    wide.access, wide.imm = access, promises if shares_tag else 0
    at.tag = at.tag if shares_tag else NULL
    for i in range(length):
        run[i].node = NULL
    place.node, place.at = wide, at
    merger.count += length - 1
