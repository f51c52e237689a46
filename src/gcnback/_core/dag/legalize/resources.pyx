"""Two passes on buffer and image accesses, both of which require divergence.

`trim_resources` is optional. It is a load and store vectorizer for buffers: it sorts a block's
accesses by descriptor, base and constant offset, and joins the runs that touch. An access out of
range gives zero and does not fault, so it must also prove that no offset wraps within a run.

`legalize_resources` always runs. It ensures that each scalar load has uniform operands and a size
that exists, and that no lane operation but `readlane` has a divergent selector.
"""
from libc.stdint cimport uint32_t, uint64_t
from libcpp cimport bool

from gcnback._core.dag.builder cimport (
    binary, concat, constant, erase, extract, icmp, is_removable, make, make2, pin, replace, resize,
    select, set_arg, undef,
)
from gcnback._core.dag.immediates cimport PERMLANE_BOUND_CTRL, PERMLANE_FETCHES_INACTIVE, bit_offset
from gcnback._core.dag.known_bits cimport largest, low_zeros
from gcnback._core.dag.legality cimport WIDEST_SCALAR_LOAD, WIDEST_VECTOR_ACCESS
from gcnback._core.dag.node cimport (
    EQ, INVARIANT, NE, NUW, OP_EFFECT, SIGN_EXTENDS, VOLATILE, Node, Op, arg, derive_from, has_made,
    has_trait,
)
from gcnback._core.dag.resources cimport (
    ANY_CHANNELS, BUFFER_DATA, DESCRIPTOR, INDEX, INTO_LDS, MOST_IMAGE_OPERANDS, OFFSET,
    SCALAR_OFFSET, SWIZZLED, Displacement, Request, displacement_of, only_reads_resource,
    pin_request, request_of,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport bit_length, count_ones, is_power_of_two, ones
from gcnback._core.support.sort cimport sort
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.inst cimport D16, LWE, TFE
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

# An access of whole dwords at base + start, modulo 2**32.
cdef struct Member:
    Node* node
    uint64_t key[3]  # what must be the same in accesses that are joined
    uint32_t start
    uint32_t rank  # in its block


cdef int trim_resources(Dag* dag) noexcept nogil:
    cdef Vec[Member]* scalars = dag.arena.make[Vec[Member]](2)
    cdef Vec[Member]* vectors = scalars + 1
    cdef uint32_t rank = 0
    cdef int count = 0
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following, rank = n.next, rank + 1
            if n.op == Op.BUFFER_STORE and n.prev != NULL:
                count += join_stores(dag, n.prev, n)
            if n.op == Op.IMAGE_LOAD:
                count += drop_unused_channels(dag, n)
            elif only_reads_resource(n) and n.access.size < 4 and not request_of(n).opcode:
                count += absorb_sign_extension(dag, n)
            elif n.op == Op.LOAD and n.access.size < 4 and n.divergent and is_removable(n):
                count += absorb_sign_extension(dag, n)
            elif is_joinable(n):
                (vectors if n.op == Op.BUFFER_LOAD else scalars).push(dag.arena, member_of(n, rank))
            elif vectors.size and (has_trait(n.op, OP_EFFECT) or n.access.ordering):
                count += join_loads(dag, vectors)
        count += join_loads(dag, scalars)
    return count


cdef bint absorb_sign_extension(Dag* dag, Node* load) noexcept nogil:
    cdef Node* args[BUFFER_DATA]
    cdef uint32_t bits = 8 * load.access.size, i
    if load.uses.size != 1 or load.op == Op.SCALAR_BUFFER_LOAD or bits == 24:
        return False
    part = load if load.bits == bits else load.uses.first.user
    if part != load and (part.op != Op.EXTRACT or bit_offset(part)):
        return False
    if part.bits != bits or part.uses.size != 1 or part.uses.first.user.op != Op.SEXT:
        return False
    for i in range(load.arity):
        args[i] = arg(load, i)
    derive_from(dag, load)
    extension = part.uses.first.user
    extended = pin(dag, load.block, load, load.op, 32, load.arity, args)
    extended.imm, extended.access = load.imm, load.access
    extended.access.flags |= SIGN_EXTENDS
    extended.divergent = load.divergent
    replace(dag, extension, resize(dag, Op.SEXT, extension.bits, extended))
    return True


# Channels

cdef uint32_t used_parts(const Node* load, uint32_t bits) noexcept nogil:
    """A bit for each part of that width."""
    cdef uint32_t used = 0, first, end
    use = load.uses.first
    while use != NULL:
        if use.user.op != Op.EXTRACT:
            return ~0U
        first = bit_offset(use.user) // bits
        end = (bit_offset(use.user) + use.user.bits + bits - 1) // bits
        used |= ones(end) & ~ones(first)
        use = use.next
    return used


cdef uint32_t chosen_channels(uint32_t channels, uint32_t used) noexcept nogil:
    """Bit i of `used` speaks of the i-th channel that is on. The first stays if none does."""
    cdef uint32_t chosen = 0, left = channels
    while left:
        chosen |= left & -left if used & 1 else 0
        left, used = left & left - 1, used >> 1
    return chosen if chosen else channels & -channels


cdef bint drop_unused_channels(Dag* dag, Node* load) noexcept nogil:
    cdef Request request = request_of(load)
    cdef uint32_t bits = 16 if request.flags & D16 else 32, old = request.channels, kept = 0, i
    cdef bint has_status = request.flags & (TFE | LWE) != 0
    cdef Node* args[MOST_IMAGE_OPERANDS]
    cdef Node* parts[6]
    cdef uint32_t count = 0
    request.channels = chosen_channels(old, used_parts(load, bits))
    if request.channels == old or not request.traits & ANY_CHANNELS:
        return False
    for i in range(load.arity):
        args[i] = arg(load, i)
    derive_from(dag, load)
    cdef uint32_t size = (count_ones(request.channels) * bits + 31) // 32 * 4 + 4 * has_status
    less = pin_request(dag, load.block, load, load.op, size, load.arity, args, request)
    less.access.space, less.access.flags = load.access.space, load.access.flags
    for i in range(4):
        if request.channels >> i & 1:
            parts[count], kept = extract(dag, less, kept * bits, bits), kept + 1
        else:
            parts[count] = undef(dag, bits)
        count += old >> i & 1
    if count * bits % 32:
        parts[count], count = undef(dag, bits), count + 1
    parts[count] = extract(dag, less, less.bits - 32, 32)
    replace(dag, load, make(dag, Op.CONCAT, load.bits, count + has_status, parts, 0, 0))
    return True


# Neighbours. Each dword is range-checked by itself, however wide the load.

cdef bint is_joinable(const Node* n) noexcept nogil:
    if not only_reads_resource(n) or n.access.size % 4:
        return False
    return not request_of(n).opcode and not request_of(n).traits & SWIZZLED


cdef Member member_of(Node* load, uint32_t rank) noexcept nogil:
    cdef Member member
    base = arg(load, OFFSET)
    cdef Displacement parts = displacement_of(base)
    if parts.base == base and base.op == Op.ADD and arg(base, 1).op == Op.CONST:
        parts = Displacement(arg(base, 0), arg(base, 1).imm)
    member.node, member.start, member.rank = load, parts.constant, rank
    member.key[0] = <uint64_t>arg(load, DESCRIPTOR).id << 32
    if parts.base != NULL:
        member.key[0] |= parts.base.id + 1
    member.key[1], member.key[2] = load.imm, 0
    if load.op != Op.SCALAR_BUFFER_LOAD:
        member.key[2] = arg(load, SCALAR_OFFSET).id + 1ULL << 32 | arg(load, INDEX).id
    return member


cdef int compare_keys(const Member* a, const Member* b) noexcept nogil:
    cdef uint32_t i
    for i in range(3):
        if a.key[i] != b.key[i]:
            return -1 if a.key[i] < b.key[i] else 1
    return 0


cdef bool precedes(const Member& a, const Member& b) noexcept nogil:
    cdef int order = compare_keys(&a, &b)
    if order:
        return order < 0
    return a.start < b.start if a.start != b.start else a.rank < b.rank


cdef bint follows_without_wrapping(const Member* first, const Member* later) noexcept nogil:
    cdef uint32_t distance = later.start - first.start
    start, offset = arg(first.node, OFFSET), arg(later.node, OFFSET)
    if distance <= ones(low_zeros(start)) or largest(start) + distance <= ones(32):
        return True
    return displacement_of(offset).constant == later.start


cdef inline uint32_t most_padding(const Node* model) noexcept nogil:
    """A scalar load may read a dword for nothing, such as that after each vec3 of an array."""
    return 0 if model.op == Op.BUFFER_LOAD or model.divergent else 4


cdef inline bint has_vector_access(const Dag* dag, uint32_t size) noexcept nogil:
    if size == 12:
        return has_opcode(dag.target, Opcode.BUFFER_LOAD_B96)
    return size <= WIDEST_VECTOR_ACCESS


cdef bint has_load_of(const Dag* dag, const Node* model, uint32_t size) noexcept nogil:
    if model.op == Op.BUFFER_LOAD or model.divergent:
        return has_vector_access(dag, size)
    return is_power_of_two(size) or is_power_of_two(size + most_padding(model))


cdef uint32_t longest_run(
    const Dag* dag, Member* run, uint32_t available, uint32_t* size
) noexcept nogil:
    cdef uint32_t end = run.node.access.size, length = 1, distance, i
    size[0] = end
    for i in range(1, available):
        distance = run[i].start - run.start
        if compare_keys(run, run + i) or distance > end + most_padding(run.node) or distance % 4:
            break
        end = max(end, distance + run[i].node.access.size)
        if end > WIDEST_SCALAR_LOAD or not follows_without_wrapping(run, run + i):
            break
        if has_load_of(dag, run.node, end):
            length, size[0] = i + 1, end
    return length


cdef void join_run(Dag* dag, Member* run, uint32_t length, uint32_t size) noexcept nogil:
    """The offsets differ by constants, so the lowest is ready wherever any of them is."""
    cdef Node* args[4]
    cdef uint32_t i
    lowest, earliest = run.node, run
    for i in range(1, length):
        if run[i].rank < earliest.rank:
            earliest = run + i
    for i in range(lowest.arity):
        args[i] = arg(lowest, i)
    derive_from(dag, earliest.node)
    wide = pin_request(
        dag, lowest.block, earliest.node, lowest.op, size, lowest.arity, args, request_of(lowest)
    )
    wide.access = lowest.access
    wide.access.size = size
    for i in range(length):
        wide.access.flags &= run[i].node.access.flags
        replace(dag, run[i].node, extract(
            dag, wide, 8 * (run[i].start - run.start), run[i].node.bits
        ))


cdef int join_loads(Dag* dag, Vec[Member]* members) noexcept nogil:
    cdef uint32_t i = 0, length, size
    cdef int count = 0
    sort(members.begin(), members.end(), precedes)
    while i < members.size:
        length = longest_run(dag, members.items + i, members.size - i, &size)
        if length > 1:
            join_run(dag, members.items + i, length, size)
        count, i = count + length - 1, i + length
    members.size = 0
    return count


cdef bint is_plain_store(const Node* n) noexcept nogil:
    if n.op != Op.BUFFER_STORE or n.access.flags & VOLATILE or n.access.ordering:
        return False
    if request_of(n).opcode or request_of(n).traits & (SWIZZLED | INTO_LDS):
        return False
    return n.access.size % 4 == 0 and arg(n, BUFFER_DATA).bits == 8 * n.access.size


cdef bint join_stores(Dag* dag, Node* first, Node* second) noexcept nogil:
    """Only with no access between them, so that nothing need be known of aliasing."""
    if not is_plain_store(first) or not is_plain_store(second):
        return False
    cdef uint32_t size = first.access.size + second.access.size
    cdef Member low = member_of(first, 0), high = member_of(second, 0)
    if not has_vector_access(dag, size) or compare_keys(&low, &high):
        return False
    if high.start < low.start:
        low, high = high, low
    if high.start - low.start != low.node.access.size or not follows_without_wrapping(&low, &high):
        return False
    derive_from(dag, second)
    data = concat(dag, arg(low.node, BUFFER_DATA), arg(high.node, BUFFER_DATA))
    set_arg(dag, second, OFFSET, arg(low.node, OFFSET))
    set_arg(dag, second, BUFFER_DATA, data)
    second.access = low.node.access
    second.access.size = size
    erase(dag, first)
    return True


# What has no instruction

cdef int legalize_resources(Dag* dag) noexcept nogil:
    cdef int count = fit_reads_and_lanes(dag)
    if not has_vector_access(dag, 12):
        for block in dag.blocks:
            following = block.body.first
            while (n := following) != NULL:
                following = n.next
                if n.op in (Op.BUFFER_LOAD, Op.BUFFER_STORE) and is_three_dwords(n):
                    split_off_last_dword(dag, n)
                    count += 1
    return count


cdef inline bint is_three_dwords(const Node* n) noexcept nogil:
    return n.access.size == 12 and not request_of(n).opcode


cdef void split_off_last_dword(Dag* dag, Node* n) noexcept nogil:
    cdef Node* args[BUFFER_DATA + 1]
    cdef Node* parts[2]
    cdef uint32_t start, size, i, k
    derive_from(dag, n)
    for k in range(2):
        start, size = 8 * k, 8 - 4 * k
        for i in range(n.arity):
            args[i] = arg(n, i)
        args[<int>OFFSET] = advanced(dag, arg(n, OFFSET), start)
        if n.op == Op.BUFFER_STORE:
            args[<int>BUFFER_DATA] = extract(dag, arg(n, BUFFER_DATA), 8 * start, 8 * size)
        parts[k] = pin(dag, n.block, n, n.op, 8 * size if n.bits else 0, n.arity, args)
        parts[k].imm, parts[k].access, parts[k].divergent = n.imm, n.access, n.divergent
        parts[k].access.size = size
    if n.bits:
        replace(dag, n, concat(dag, parts[0], parts[1]))
    else:
        erase(dag, n)


cdef int fit_reads_and_lanes(Dag* dag) noexcept nogil:
    cdef int count = 0
    if not (
        has_made(dag, Op.SCALAR_BUFFER_LOAD) | has_made(dag, Op.WRITELANE)
        | has_made(dag, Op.PERMLANE16) | has_made(dag, Op.PERMLANEX16)
    ):
        return 0
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following, better = n.next, <Node*>NULL
            derive_from(dag, n)
            if n.op == Op.SCALAR_BUFFER_LOAD:
                better = fitted_load(dag, n)
            elif n.op == Op.WRITELANE and (arg(n, 0).divergent or arg(n, 1).divergent):
                better = write_by_selecting(dag, n)
            elif n.op in (Op.PERMLANE16, Op.PERMLANEX16):
                if arg(n, 2).divergent or arg(n, 3).divergent:
                    better = permute_by_reading(dag, n)
            if better != NULL:
                replace(dag, n, better)
                count += 1
    return count


cdef Node* fitted_load(Dag* dag, Node* load) noexcept nogil:
    """NULL if it will do as it is."""
    cdef uint32_t size = load.access.size
    cdef Node* args[2]
    if load.divergent or size < 4 and not has_opcode(dag.target, Opcode.S_BUFFER_LOAD_U8):
        return vector_loads(dag, load)
    if is_power_of_two(size) or size == 12 and has_opcode(dag.target, Opcode.S_BUFFER_LOAD_B96):
        return NULL
    args[0], args[1] = arg(load, DESCRIPTOR), arg(load, OFFSET)
    wide = pin_request(
        dag, load.block, load, load.op, 1U << bit_length(size), 2, args, request_of(load)
    )
    return extract(dag, wide, 0, load.bits)


cdef Node* vector_loads(Dag* dag, Node* load) noexcept nogil:
    cdef Node* pieces[4]
    cdef Node* args[BUFFER_DATA]
    cdef uint32_t count = (load.access.size + 15) // 16, size, i
    args[<int>DESCRIPTOR] = arg(load, DESCRIPTOR)
    args[<int>SCALAR_OFFSET] = args[<int>INDEX] = constant(dag, 32, 0)
    for i in range(count):
        args[<int>OFFSET] = advanced(dag, arg(load, OFFSET), 16 * i)
        size = min(load.access.size - 16 * i, 16U)
        pieces[i] = pin_request(
            dag, load.block, load, Op.BUFFER_LOAD, size, BUFFER_DATA, args, request_of(load)
        )
        pieces[i].access.space, pieces[i].access.flags = Space.GLOBAL, INVARIANT
    return pieces[0] if count == 1 else make(dag, Op.CONCAT, load.bits, count, pieces, 0, 0)


cdef Node* advanced(Dag* dag, Node* offset, uint32_t distance) noexcept nogil:
    """No one value wraps round the end of the offsets."""
    if distance == 0:
        return offset
    return make2(dag, Op.ADD, 32, offset, constant(dag, 32, distance), 0, NUW)


cdef Node* lane_number(Dag* dag) noexcept nogil:
    every = constant(dag, 32, ~0ULL)
    lane = binary(dag, Op.MBCNT_LO, every, constant(dag, 32, 0))
    return binary(dag, Op.MBCNT_HI, every, lane) if dag.target.wave_size == 64 else lane


cdef inline Node* with_constant(Dag* dag, Op op, Node* a, uint32_t b) noexcept nogil:
    return binary(dag, op, a, constant(dag, 32, b))


cdef Node* write_by_selecting(Dag* dag, Node* n) noexcept nogil:
    """Each lane sees the write that its own operands describe."""
    named = with_constant(dag, Op.AND, arg(n, 1), dag.target.wave_size - 1)
    return select(dag, icmp(dag, EQ, named, lane_number(dag)), arg(n, 0), arg(n, 2))


cdef Node* bits_from(Dag* dag, Node* word, Node* first, uint32_t count) noexcept nogil:
    low = resize(dag, Op.ZEXT, 32, binary(dag, Op.LSHR, word, first))
    return with_constant(dag, Op.AND, low, ones(count))


cdef Node* permute_by_reading(Dag* dag, Node* n) noexcept nogil:
    """Each lane takes its source from its own selectors, which have four bits for each of a row."""
    cdef bint fetches_inactive = n.imm & PERMLANE_FETCHES_INACTIVE
    cdef bint gives_zero = n.imm & PERMLANE_BOUND_CTRL
    cdef Node* args[2]
    lane = lane_number(dag)
    row = with_constant(dag, Op.AND, lane, ~15U)
    if n.op == Op.PERMLANEX16:
        row = with_constant(dag, Op.XOR, row, 16)
    selectors = make2(dag, Op.CONCAT, 64, arg(n, 2), arg(n, 3), 0, 0)
    column = bits_from(dag, selectors, with_constant(dag, Op.SHL, lane, 2), 4)
    args[0], args[1] = arg(n, 1), binary(dag, Op.OR, row, column)
    value = pin(dag, n.block, n, Op.READLANE, 32, 2, args)
    if fetches_inactive:
        return value
    yes = constant(dag, 1, 1)
    active = pin(dag, n.block, n, Op.BALLOT, dag.target.wave_size, 1, &yes)
    is_active = icmp(dag, NE, bits_from(dag, active, args[1], 1), constant(dag, 32, 0))
    return select(dag, is_active, value, constant(dag, 32, 0) if gives_zero else arg(n, 0))
