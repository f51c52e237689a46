"""Scratch memory is as slow as global memory, so a stack object should become values if it can.

This is scalar replacement of aggregates (SROA). An object whose address does not escape is cut
wherever an access starts or ends, and each piece becomes a variable for the SSA builder. Values
have no types, so an access of several pieces is only a concat or some extracts:

    store 8 bytes at 0; load 4 bytes at 4       pieces 0..4 and 4..8; the load is the second

Unlike LLVM's SROA, it also takes small arrays with variable indices. An access of whole dwords
is an index_read or an index_write of the object. Any other load is a chain of selects over the
offsets that it may have, and a store is a select for each. An object stays in memory
if it is too large, or if its phis would exceed the SSA builder's budget.
"""
from libc.stdint cimport uint32_t
from libcpp cimport bool

from gcnback._core.dag.analysis.ssa_builder cimport (
    Ssa, declare_read, declare_write, new_ssa, new_variable, next_block, place_phis, plan_phis,
    read, write,
)
from gcnback._core.dag.builder cimport (
    binary, constant, erase, extract, find, icmp, make, remove_dead_nodes, replace, resize, select,
    undef,
)
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.immediates cimport (
    FEWEST_INDEXED_ELEMENTS, MOST_INDEXED_DWORDS, element_spacing,
)
from gcnback._core.dag.known_bits cimport low_zeros
from gcnback._core.dag.node cimport (
    EQ, VOLATILE, Node, NodePointer, Op, arg, derive_from, is_lifetime_marker,
)
from gcnback._core.dag.opt.memory.loads cimport replace_load
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.sort cimport sort

cdef enum:
    LARGEST_OBJECT = 1 << 14  # This many bytes are also the stride of an offset that does not vary.
    MOST_SELECTS = 32  # One access at a variable offset may take so many selects of dwords.

# An address in an object, or an access there: at first + k * stride, for some k.
cdef struct Site:
    Node* node
    uint32_t first
    uint32_t stride
    bint varies
    uint32_t indexed_bytes  # Unless it is 0, the access indexes the whole object, of this size.
    uint32_t end  # An access stays within the object if it starts below this.
    uint32_t* piece_at  # For each offset, this is the variable that starts there.
    uint32_t time  # It orders the accesses as the blocks do.

cdef struct Promotion:
    Dag* dag
    bint allows_selects
    Ssa* ssa
    Vec[Site] sites  # These are the accesses.
    Vec[Site] addresses
    Vec[Node*] markers  # They mark the lifetime of the object in hand.
    Vec[Node*] parts
    uint32_t* times  # This and the next are indexed by node id.
    Node** offsets  # Each is that of an address in its object, once it has been asked for.


cdef int promote_allocas(Dag* dag) noexcept nogil:
    return promote(dag, False)


cdef int promote_arrays(Dag* dag) noexcept nogil:
    return promote(dag, True)


cdef int promote(Dag* dag, bint allows_selects) noexcept nogil:
    cdef Promotion* promotion
    cdef uint32_t index, first_site
    cdef int count = 0
    if not has_candidate(dag):
        return 0
    analyze(dag)
    promotion = dag.arena.make[Promotion]()
    promotion.dag, promotion.allows_selects, promotion.ssa = dag, allows_selects, new_ssa(dag)
    for index in range(dag.frame.size):
        first_site = promotion.sites.size
        if can_promote(promotion, index):
            for marker in promotion.markers:
                erase(dag, marker)
            dag.frame[index].size = 0
            count += 1
        else:
            promotion.sites.size = first_site
    if promotion.sites.size:
        rewrite_accesses(promotion)
    return count


cdef bint can_promote(Promotion* promotion, uint32_t index) noexcept nogil:
    cdef uint32_t size = promotion.dag.frame[index].size, first_site = promotion.sites.size
    if not 0 < size <= LARGEST_OBJECT or not find_accesses(promotion, index):
        return False
    if first_site < promotion.sites.size:
        cut_into_pieces(promotion, first_site, size)
        if promotion.dag.blocks.size > 1:
            declare_accesses(promotion, first_site)
    return plan_phis(promotion.ssa)


cdef bint has_candidate(Dag* dag) noexcept nogil:
    for frame_object in dag.frame:
        if 0 < frame_object.size <= LARGEST_OBJECT:
            return True
    return False


# Finding the accesses

cdef Site displaced(Site address, Node* sum) noexcept nogil:
    offset = arg(sum, 1)
    address.node = sum
    if offset.op == Op.CONST:
        address.first += offset.imm
    else:
        address.varies = True
        address.stride = min(address.stride, 1U << min(low_zeros(offset), 31U))
    return address


cdef bint suits_index(const Site* site, uint32_t object_size) noexcept nogil:
    if (site.first | site.stride | site.node.access.size | object_size) % 4:
        return False
    if object_size > 4 * MOST_INDEXED_DWORDS:
        return False
    return site.first + (FEWEST_INDEXED_ELEMENTS - 1) * site.stride < site.end


cdef bint add_access(Promotion* promotion, Site site, Node* n, uint32_t index) noexcept nogil:
    frame_object = promotion.dag.frame[index]
    cdef uint32_t size = n.access.size, aligned
    if n.access.flags & VOLATILE or size > frame_object.size:
        return False
    site.node, site.end = n, frame_object.size - size + 1
    if site.varies:
        aligned = 1U << min(<uint32_t>n.access.align_log2, trailing_zeros(frame_object.alignment))
        site.first = site.first % site.stride if aligned <= site.stride else 0
        site.stride = max(site.stride, aligned)
        selects = (frame_object.size - size) // site.stride * ((size + 3) // 4)
        if not promotion.allows_selects or selects >= MOST_SELECTS:
            return False
        if suits_index(&site, frame_object.size):
            site.indexed_bytes = frame_object.size
    else:
        site.stride = LARGEST_OBJECT
    promotion.sites.push(promotion.dag.arena, site)
    return True


cdef bint stays_inside(uint32_t size, Site site, Node* pointer) noexcept nogil:
    """A pointer from an integer may lead to any object, unless it is only used where it points."""
    if site.varies or site.first >= size:
        return False
    for use in pointer.uses:
        if use.user.op not in (Op.LOAD, Op.STORE) or site.first + use.user.access.size > size:
            return False
    return True


cdef bint find_accesses(Promotion* promotion, uint32_t index) noexcept nogil:
    """False if the address escapes, or an access must stay in memory."""
    dag, addresses = promotion.dag, &promotion.addresses
    start = find(dag, Op.FRAME, 32, 0, NULL, index)
    addresses.size = promotion.markers.size = 0
    if start != NULL:
        addresses.push(dag.arena, Site(start, 0, LARGEST_OBJECT, False, 0, 0, NULL, 0))
    while addresses.size:
        address = addresses.pop()
        for use in address.node.uses:
            user = use.user
            if use != user.args:
                return False
            if user.op == Op.PTR_ADD:
                addresses.push(dag.arena, displaced(address, user))
            elif user.op == Op.INT_TO_PTR and stays_inside(dag.frame[index].size, address, user):
                addresses.push(dag.arena, address)
                addresses.back().node = user
            elif is_lifetime_marker(user):
                promotion.markers.push(dag.arena, user)
            elif user.op not in (Op.LOAD, Op.STORE):
                return False
            elif not add_access(promotion, address, user, index):
                return False
    return True


# Cutting

cdef void cut_at_ends(Site* site) noexcept nogil:
    """Also between the elements of a stored vector, which are separate values elsewhere."""
    cdef uint32_t offset = site.first, bit, i
    n = site.node
    while offset < site.end:
        site.piece_at[offset] = site.piece_at[offset + n.access.size] = True
        if n.op == Op.STORE and arg(n, 1).op == Op.CONCAT:
            bit = 0
            for i in range(arg(n, 1).arity):
                if bit % 8 == 0 and bit // 8 < n.access.size:
                    site.piece_at[offset + bit // 8] = True
                bit += arg(arg(n, 1), i).bits
        offset += site.stride


cdef void number_pieces(Ssa* ssa, uint32_t* piece_at, uint32_t size) noexcept nogil:
    """Turns the marks of the cuts into variables, each 1, 2, 4 or 8 bytes wide."""
    cdef uint32_t start = 0, end, width
    for end in range(1, size + 1):
        if not piece_at[end] and end < size:
            continue
        width = 8 if end - start == 8 else 4
        while start < end:
            while start + width > end:
                width //= 2
            piece_at[start] = new_variable(ssa, 8 * width)
            start += width
    piece_at[size] = ssa.variables.size


cdef void cut_into_pieces(Promotion* promotion, uint32_t first_site, uint32_t size) noexcept nogil:
    cdef uint32_t* piece_at = promotion.dag.arena.make[uint32_t](size + 1)
    cdef uint32_t i
    for i in range(first_site, promotion.sites.size):
        promotion.sites[i].piece_at = piece_at
        cut_at_ends(&promotion.sites[i])
    number_pieces(promotion.ssa, piece_at, size)


cdef uint32_t* number_pinned_nodes(Dag* dag) noexcept nogil:
    cdef uint32_t* times = dag.arena.make[uint32_t](dag.node_count)
    cdef uint32_t time = 0
    for block in dag.blocks:
        for n in block.body:
            times[n.id] = time
            time += 1
    return times


cdef bool is_earlier(Site a, Site b) noexcept nogil:
    return a.time < b.time


cdef void declare_accesses(Promotion* promotion, uint32_t first_site) noexcept nogil:
    cdef uint32_t i
    sites = &promotion.sites
    if promotion.times == NULL:
        promotion.times = number_pinned_nodes(promotion.dag)
    for i in range(first_site, sites.size):
        sites.items[i].time = promotion.times[sites.items[i].node.id]
    sort(sites.begin() + first_site, sites.end(), is_earlier)
    for i in range(first_site, sites.size):
        declare_access(promotion.ssa, &sites.items[i])


cdef void declare_access(Ssa* ssa, const Site* site) noexcept nogil:
    """A store at a variable offset also reads, because it may leave a piece as it was."""
    n = site.node
    cdef uint32_t offset = 0 if site.indexed_bytes else site.first, piece
    cdef uint32_t size = site.indexed_bytes or n.access.size
    while offset < site.end:
        for piece in range(site.piece_at[offset], site.piece_at[offset + size]):
            if n.op == Op.LOAD or site.varies:
                declare_read(ssa, piece, n.block)
            if n.op == Op.STORE:
                declare_write(ssa, piece, n.block)
        offset += site.indexed_bytes or site.stride


# Rewriting. An access outside its object has no defined effect, and matches no offset here.

cdef Node* offset_in_object(Promotion* promotion, Node* address) noexcept nogil:
    """Each step's offset is kept, so that a pointer that walks does not sum its steps anew."""
    dag, steps = promotion.dag, &promotion.parts
    steps.size = 0
    while address.op == Op.PTR_ADD and promotion.offsets[address.id] == NULL:
        steps.push(dag.arena, address)
        address = arg(address, 0)
    offset = promotion.offsets[address.id] if address.op == Op.PTR_ADD else constant(dag, 32, 0)
    while steps.size:
        address = steps.pop()
        offset = promotion.offsets[address.id] = binary(dag, Op.ADD, offset, arg(address, 1))
    return offset


cdef Node* joined(Dag* dag, Vec[Node*]* parts, uint32_t bits) noexcept nogil:
    return make(dag, Op.CONCAT, bits, parts.size, parts.items, 0, 0)


cdef Node* read_bytes(Promotion* promotion, const Site* site, uint32_t offset) noexcept nogil:
    cdef uint32_t size = site.node.access.size, piece
    promotion.parts.size = 0
    for piece in range(site.piece_at[offset], site.piece_at[offset + size]):
        promotion.parts.push(promotion.dag.arena, read(promotion.ssa, piece))
    return joined(promotion.dag, &promotion.parts, 8 * size)


cdef Node* select_words(Promotion* promotion, Node* condition, Node* a, Node* b) noexcept nogil:
    cdef uint32_t bit = 0, width
    dag = promotion.dag
    promotion.parts.size = 0
    while bit < a.bits:
        width = a.bits if a.bits == 64 else min(a.bits - bit, 32U)
        word = select(dag, condition, extract(dag, a, bit, width), extract(dag, b, bit, width))
        promotion.parts.push(dag.arena, word)
        bit += width
    return joined(dag, &promotion.parts, a.bits)


cdef void rewrite_load(Promotion* promotion, const Site* site) noexcept nogil:
    cdef uint32_t offset = site.first
    dag, load = promotion.dag, site.node
    if offset >= site.end:
        replace(dag, load, undef(dag, load.bits))
        return
    value = read_bytes(promotion, site, offset)
    if site.varies:
        actual = offset_in_object(promotion, arg(load, 0))
        while offset + site.stride < site.end:
            offset += site.stride
            is_here = icmp(dag, EQ, actual, constant(dag, 32, offset))
            value = select_words(promotion, is_here, read_bytes(promotion, site, offset), value)
    replace_load(dag, load, value)


cdef void write_bytes(
    Promotion* promotion, const Site* site, uint32_t offset, Node* condition
) noexcept nogil:
    cdef uint32_t size = site.node.access.size, bit = 0, piece
    dag, ssa = promotion.dag, promotion.ssa
    value = resize(dag, Op.ZEXT, 8 * size, arg(site.node, 1))
    for piece in range(site.piece_at[offset], site.piece_at[offset + size]):
        part = extract(dag, value, bit, ssa.variables[piece].bits)
        bit += part.bits
        if condition != NULL:
            part = select(dag, condition, part, read(ssa, piece))
        write(ssa, piece, part)


cdef void rewrite_store(Promotion* promotion, const Site* site) noexcept nogil:
    cdef uint32_t offset = site.first
    dag = promotion.dag
    if site.varies:
        actual = offset_in_object(promotion, arg(site.node, 0))
        while offset < site.end:
            write_bytes(promotion, site, offset, icmp(dag, EQ, actual, constant(dag, 32, offset)))
            offset += site.stride
    elif offset < site.end:
        write_bytes(promotion, site, offset, NULL)
    erase(dag, site.node)


cdef void rewrite_by_index(Promotion* promotion, const Site* site) noexcept nogil:
    cdef Node* operands[3]
    cdef uint32_t first = site.piece_at[0], end = site.piece_at[site.indexed_bytes], bit = 0, piece
    dag, ssa, n = promotion.dag, promotion.ssa, site.node
    offset = offset_in_object(promotion, arg(n, 0))
    offset = binary(dag, Op.SUB, offset, constant(dag, 32, site.first))
    operands[1] = binary(dag, Op.LSHR, offset, constant(dag, 32, trailing_zeros(site.stride)))
    promotion.parts.size = 0
    for piece in range(first, end):
        promotion.parts.push(dag.arena, read(ssa, piece))
    operands[0] = joined(dag, &promotion.parts, 8 * site.indexed_bytes)
    spacing = element_spacing(site.first // 4, site.stride // 4)
    if n.op == Op.LOAD:
        replace_load(dag, n, make(dag, Op.INDEX_READ, 8 * n.access.size, 2, operands, spacing, 0))
        return
    operands[2] = resize(dag, Op.ZEXT, 8 * n.access.size, arg(n, 1))
    whole = make(dag, Op.INDEX_WRITE, operands[0].bits, 3, operands, spacing, 0)
    for piece in range(first, end):
        write(ssa, piece, extract(dag, whole, bit, ssa.variables[piece].bits))
        bit += ssa.variables[piece].bits
    erase(dag, n)


cdef void rewrite_accesses(Promotion* promotion) noexcept nogil:
    dag = promotion.dag
    cdef uint32_t* site_number = dag.arena.make[uint32_t](dag.node_count)
    cdef uint32_t i
    for i in range(promotion.sites.size):
        site_number[promotion.sites[i].node.id] = i + 1
    if promotion.allows_selects:
        promotion.offsets = dag.arena.make[NodePointer](dag.node_count)
    place_phis(promotion.ssa)
    while (block := next_block(promotion.ssa)) != NULL:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if site_number[n.id]:
                derive_from(dag, n)
                site = &promotion.sites[site_number[n.id] - 1]
                if site.indexed_bytes:
                    rewrite_by_index(promotion, site)
                elif n.op == Op.LOAD:
                    rewrite_load(promotion, site)
                else:
                    rewrite_store(promotion, site)
    if promotion.ssa.plan.size:
        remove_dead_nodes(dag)
