"""A global access adds three things for free: a base in SGPRs, an unsigned 32-bit offset in a VGPR,
and a small immediate. This pass reassociates each address into that shape where known bits allow:

    (p + 4 * zext(lane)) + (n + 16)   =>   ((p + n) + zext(4 * lane)) + 16

The uniform terms are then added once, on the scalar unit, and no 64-bit vector addition is left.
It requires divergence. Selection recognizes the shape, and is right without it.
"""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, find, icmp, make3, pin, replace, resize, select,
    set_arg,
)
from gcnback._core.dag.known_bits cimport active_bits, largest
from gcnback._core.dag.legality cimport is_scalar_load
from gcnback._core.dag.node cimport (
    GT, INVARIANT, LT, SIGNED, SIGN_EXTENDS, Node, Op, arg, derive_from,
)
from gcnback._core.support.bits cimport ones, sign_bit, signed_value
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    MOST_TERMS = 6
    SCALAR_OFFSET_BITS = 20
    NEIGHBOUR_BYTES = 2048  # So much fits in the offset of every global instruction.

cdef struct ScaledIndex:
    Op op  # This multiply-add extends the index as the address does.
    Node* index
    uint32_t scale

cdef struct Sum:
    Node* base
    Node* terms[MOST_TERMS]
    uint32_t count
    int64_t offset


cdef void add_term(Sum* total, Node* term) noexcept nogil:
    if term.op == Op.CONST:
        total.offset += term.imm
    else:
        total.terms[total.count] = term
        total.count += 1


cdef Sum decompose(Node* address) noexcept nogil:
    cdef Sum total
    cdef uint32_t _
    total.count = total.offset = 0
    for _ in range(MOST_TERMS // 2):
        if address.op != Op.PTR_ADD:
            break
        term = arg(address, 1)
        if term.op == Op.ADD and arg(term, 0).divergent != arg(term, 1).divergent:
            add_term(&total, arg(term, 1))
            term = arg(term, 0)
        add_term(&total, term)
        address = arg(address, 0)
    total.base = address
    return total


cdef bint is_scaled_index(const Dag* dag, Node* term, ScaledIndex* scaled) noexcept nogil:
    """One multiply-add extends, scales and adds a divergent index of 32 bits."""
    cdef uint64_t scale = 1
    if term.op in (Op.SHL, Op.MUL) and arg(term, 1).op == Op.CONST:
        scale = 1ULL << arg(term, 1).imm % 64 if term.op == Op.SHL else arg(term, 1).imm
        term = arg(term, 0)
    if not term.divergent or term.op not in (Op.SEXT, Op.ZEXT) or scale >= 1ULL << 31:
        return False
    scaled.op = Op.MAD_I64 if term.op == Op.SEXT else Op.MAD_U64
    scaled.index, scaled.scale = arg(term, 0), scale
    return scaled.index.bits == 32 and has_opcode(dag.target, Opcode.V_MAD_U64_U32)


cdef Node* add_wide(Dag* dag, Node* base, Node* term) noexcept nogil:
    cdef ScaledIndex scaled
    if is_scaled_index(dag, term, &scaled):
        return make3(dag, scaled.op, 64, scaled.index, constant(dag, 32, scaled.scale), base, 0)
    return binary(dag, Op.PTR_ADD, base, term)


cdef Node* wraps_round(Dag* dag, Node* x, int64_t step, bint is_signed) noexcept nogil:
    cdef uint64_t least = sign_bit(32) if is_signed else 0
    cdef uint32_t order = SIGNED if is_signed else 0
    if step < 0:
        return icmp(dag, order | LT, x, constant(dag, 32, least - step))
    return icmp(dag, order | GT, x, constant(dag, 32, least - 1 - step))


cdef void start_from_neighbour(Dag* dag, Sum* total) noexcept nogil:
    """The index x + c may wrap round, so c cannot simply become an offset from the address for x.
    But wrapping moves only the high dword, and a test and a select beat a slow multiply-add."""
    cdef ScaledIndex scaled
    cdef Node* operands[3]
    if total.count != 1 or active_bits(total.terms[0]) <= 32:
        return
    if not is_scaled_index(dag, total.terms[0], &scaled) or scaled.index.op != Op.ADD:
        return
    x, c = arg(scaled.index, 0), arg(scaled.index, 1)
    cdef int64_t step = signed_value(c.imm, 32), bytes = step * <int64_t>scaled.scale
    if c.op != Op.CONST or not -NEIGHBOUR_BYTES <= bytes < NEIGHBOUR_BYTES:
        return
    operands[0], operands[1], operands[2] = x, constant(dag, 32, scaled.scale), total.base
    neighbour = find(dag, scaled.op, 64, 3, operands, 0)
    if neighbour == NULL or neighbour.uses.size == 0:
        return
    high = extract(dag, neighbour, 32, 32)
    wrapped = binary(dag, Op.ADD if step < 0 else Op.SUB, high, operands[1])
    high = select(dag, wraps_round(dag, x, step, scaled.op == Op.MAD_I64), wrapped, high)
    total.base, total.count = concat(dag, extract(dag, neighbour, 0, 32), high), 0
    total.offset += bytes


cdef inline bint gains_by_neighbours(const Dag* dag) noexcept nogil:
    """It takes an offset in the instruction, and a slow multiplier: CDNA 2 has a fast one."""
    return has(dag.target, Feature.GLOBAL_INSTRUCTIONS) and not has_opcode(
        dag.target, Opcode.V_FMAC_F64
    )


cdef Node* lane_offset(Dag* dag, const Sum* total, uint64_t more) noexcept nogil:
    """`more` plus the divergent terms, if that surely fits in 32 bits."""
    cdef uint64_t most = more
    cdef uint32_t i
    for i in range(total.count):
        if total.terms[i].divergent:
            most += largest(total.terms[i]) if active_bits(total.terms[i]) <= 32 else 1ULL << 32
    if total.base.divergent or max(most, more) > ones(32):
        return NULL
    offset = constant(dag, 32, 0)
    for i in range(total.count):
        if total.terms[i].divergent:
            offset = binary(dag, Op.ADD, offset, extract(dag, total.terms[i], 0, 32))
    return binary(dag, Op.ADD, offset, constant(dag, 32, more))


cdef Node* add_terms(Dag* dag, Node* base, const Sum* total, bint divergent) noexcept nogil:
    cdef uint32_t i
    for i in reversed(range(total.count)):
        if total.terms[i].divergent == divergent:
            base = add_wide(dag, base, total.terms[i])
    return base


cdef int64_t excess(const Dag* dag, const Node* access, int64_t offset) noexcept nogil:
    """What the instruction cannot hold, rounded so that neighbouring accesses share it."""
    cdef uint32_t bits = dag.target.global_offset_bits - 1
    cdef bint is_signed = access.access.space != Space.FLAT and not is_scalar_load(access)
    if is_scalar_load(access):
        bits = min(<uint32_t>SCALAR_OFFSET_BITS, dag.target.scalar_offset_bits - 1)
    elif not has(dag.target, Feature.GLOBAL_INSTRUCTIONS):
        return 0  # A buffer takes any, in its scalar offset, and a flat access none.
    return 0 if is_signed and -(1LL << bits) <= offset < 0 else offset & ~<int64_t>ones(bits)


cdef Node* shaped(Dag* dag, const Node* access) noexcept nogil:
    cdef Sum total = decompose(arg(access, 0))
    if access.access.space != Space.FLAT and gains_by_neighbours(dag):
        start_from_neighbour(dag, &total)
    cdef int64_t more = excess(dag, access, total.offset)
    cdef Node* offset = NULL
    if arg(access, 0).divergent and access.access.space != Space.FLAT:
        offset = lane_offset(dag, &total, more)
    base = total.base
    if offset != NULL:
        base = add_terms(dag, base, &total, False)
        base = binary(dag, Op.PTR_ADD, base, convert(dag, Op.ZEXT, 64, offset))
    else:  # the part that is likelier to be invariant in a loop goes first
        base = add_terms(dag, base, &total, total.base.divergent)
        base = add_terms(dag, base, &total, not total.base.divergent)
        base = binary(dag, Op.PTR_ADD, base, constant(dag, 64, more))
    return binary(dag, Op.PTR_ADD, base, constant(dag, 64, total.offset - more))


cdef Node* widen_to_dword(Dag* dag, Node* load) noexcept nogil:
    """The scalar unit loads only whole dwords. It gives the load that now stands for this one."""
    cdef uint32_t size = load.access.size
    address = arg(load, 0)
    cdef uint32_t skew = address.known_one & 3
    if load.divergent or skew == 0 or (address.known_zero | skew) & 3 != 3 or skew + size > 4:
        return load
    if not load.access.flags & INVARIANT or load.access.space not in (Space.GLOBAL, Space.CONSTANT):
        return load
    address = binary(dag, Op.PTR_ADD, address, constant(dag, 64, 0ULL - skew))
    whole = pin(dag, load.block, load, Op.LOAD, 32, 1, &address)
    whole.access = load.access
    whole.access.size, whole.access.align_log2 = 4, 2
    whole.access.flags &= ~SIGN_EXTENDS
    extension = Op.SEXT if load.access.flags & SIGN_EXTENDS else Op.ZEXT
    replace(dag, load, resize(dag, extension, load.bits, extract(dag, whole, 8 * skew, 8 * size)))
    return whole


cdef int split_addresses(Dag* dag) noexcept nogil:
    cdef uint32_t changes = 0
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if n.op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG) and arg(n, 0).bits == 64:
                derive_from(dag, arg(n, 0))
                n = widen_to_dword(dag, n) if n.op == Op.LOAD else n
                address = shaped(dag, n)
                if address != arg(n, 0):
                    set_arg(dag, n, 0, address)
                    changes += 1
    return changes
