"""An object is cut wherever an access starts or ends, and each piece becomes an SSA variable."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.analysis.ssa_builder cimport (
    Ssa, declare_write, new_ssa, new_variable, next_block, place_phis, read, write,
)
from gcnback._core.dag.builder cimport (
    binary, constant, erase, extract, find, icmp, make, remove_dead_nodes, replace, resize, select,
    undef,
)
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.known_bits cimport low_zeros
from gcnback._core.dag.node cimport EQ, VOLATILE, Node, Op, arg, derive_from
from gcnback._core.dag.opt.memory.loads cimport replace_load
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros

cdef enum:
    LARGEST_OBJECT = 1 << 14  # in bytes; also the stride of an offset that does not vary
    MOST_SELECTS = 32  # of dwords, for one access at a variable offset

# An address in an object, or an access there: at first + k * stride, for some k.
cdef struct Site:
    Node* node
    uint32_t first
    uint32_t stride
    bint varies
    uint32_t end  # of an access: it stays within the object if it starts below this
    uint32_t* piece_at  # by offset: the variable that starts there

cdef struct Promotion:
    Dag* dag
    bint allows_selects
    Ssa* ssa
    Vec[Site] sites  # the accesses
    Vec[Site] addresses
    Vec[Node*] parts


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
        if 0 < dag.frame[index].size <= LARGEST_OBJECT and find_accesses(promotion, index):
            cut_into_pieces(promotion, first_site, dag.frame[index].size)
            dag.frame[index].size = 0
            count += 1
        else:
            promotion.sites.size = first_site
    if promotion.sites.size:
        rewrite_accesses(promotion)
    return count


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
    else:
        site.stride = LARGEST_OBJECT
    promotion.sites.push(promotion.dag.arena, site)
    return True


cdef bint find_accesses(Promotion* promotion, uint32_t index) noexcept nogil:
    """False if the address escapes, or an access must stay in memory."""
    dag, addresses = promotion.dag, &promotion.addresses
    start = find(dag, Op.FRAME, 32, 0, NULL, index)
    addresses.size = 0
    if start != NULL:
        addresses.push(dag.arena, Site(start, 0, LARGEST_OBJECT, False, 0, NULL))
    while addresses.size:
        address = addresses.pop()
        for use in address.node.uses:
            user = use.user
            if use != user.args:
                return False
            if user.op == Op.PTR_ADD:
                addresses.push(dag.arena, displaced(address, user))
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
    cdef uint32_t* piece_at
    cdef uint32_t i, offset, piece
    if first_site == promotion.sites.size:
        return
    piece_at = promotion.dag.arena.make[uint32_t](size + 1)
    for i in range(first_site, promotion.sites.size):
        promotion.sites[i].piece_at = piece_at
        cut_at_ends(&promotion.sites[i])
    number_pieces(promotion.ssa, piece_at, size)
    for i in range(first_site, promotion.sites.size):
        site = &promotion.sites[i]
        offset = site.first
        while site.node.op == Op.STORE and offset < site.end:
            for piece in range(piece_at[offset], piece_at[offset + site.node.access.size]):
                declare_write(promotion.ssa, piece, site.node.block)
            offset += site.stride


# Rewriting. An access outside its object has no defined effect, and matches no offset here.

cdef Node* offset_in_object(Dag* dag, Node* address) noexcept nogil:
    offset = constant(dag, 32, 0)
    while address.op == Op.PTR_ADD:
        offset = binary(dag, Op.ADD, offset, arg(address, 1))
        address = arg(address, 0)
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
        actual = offset_in_object(dag, arg(load, 0))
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
        actual = offset_in_object(dag, arg(site.node, 0))
        while offset < site.end:
            write_bytes(promotion, site, offset, icmp(dag, EQ, actual, constant(dag, 32, offset)))
            offset += site.stride
    elif offset < site.end:
        write_bytes(promotion, site, offset, NULL)
    erase(dag, site.node)


cdef void rewrite_accesses(Promotion* promotion) noexcept nogil:
    dag = promotion.dag
    cdef uint32_t* site_number = dag.arena.make[uint32_t](dag.node_count)
    cdef uint32_t i
    for i in range(promotion.sites.size):
        site_number[promotion.sites[i].node.id] = i + 1
    place_phis(promotion.ssa)
    while (block := next_block(promotion.ssa)) != NULL:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if site_number[n.id]:
                derive_from(dag, n)
                if n.op == Op.LOAD:
                    rewrite_load(promotion, &promotion.sites[site_number[n.id] - 1])
                else:
                    rewrite_store(promotion, &promotion.sites[site_number[n.id] - 1])
    if promotion.ssa.phi_count:
        remove_dead_nodes(dag)
