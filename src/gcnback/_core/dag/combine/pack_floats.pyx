"""Superword-level parallelism for the packed f32 instructions of CDNA (Larsen and Amarasinghe,
"Exploiting Superword Level Parallelism with Multimedia Instruction Sets", 2000).

A packed instruction needs its operands in aligned register pairs, and a move to make a pair costs
what packing saves. So the seeds are the values that lie in pairs anyway. From each tuple the pass
goes back through the operands while they make pairs for free, and pairs the phis on the way, which
leads round loops. Then it goes forward from the pairs that loads give (slp_pairs.pyx), for the
arithmetic that ends in no tuple.

    concat (fadd a0, b0), (fadd a1, b1)   =>   pk_fadd (concat a0, a1), (concat b0, b1)

It requires a legal DAG, and leaves one.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    append_arg, concat, constant, erase, erase_unused, extract, make, new_phi, replace, undef,
)
from gcnback._core.dag.combine.slp_pairs cimport Pair, find_float_pairs, twin_accumulator
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.modifiers cimport LOW_HALVES_AT, NEG_AT, OP_SEL_AT
from gcnback._core.dag.node cimport Block, Node, NodePointer, Op, arg, derive_from, resolved
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    WIDEST = 32  # A tuple has at most so many dwords.
    FEWEST_SHARERS = 4  # A constant with so many users is worth a register.
    SECOND_OPERAND = 1 << 1  # A modifier has a bit for each operand.


cdef int pack_floats(Dag* dag) noexcept nogil:
    if not has_opcode(dag.target, Opcode.V_PK_FMA_F32):
        return 0
    cdef Vec[Node*]* parts = dag.arena.make[Vec[NodePointer]]()
    cdef uint32_t pairs = 0, arithmetic = 0, i = 0
    erase_unused(dag)
    for loop in dag.loops:
        pair_accumulators(dag, loop.header)
    while i < dag.nodes.size:  # the pairs of operands that are made join the end
        n = dag.nodes[i]
        if n.op == Op.CONCAT and n.bits >= 64 and n.divergent and n.uses.size:
            pair_phis(dag, n)
            if n.op == Op.CONCAT:
                pairs += pack_tuple(dag, n, parts)
        elif n.op == Op.CONCAT and n.bits == 32 and n.divergent:
            pair_rounded_phis(dag, arg(n, 0), arg(n, 1))
        elif n.op in (Op.FADD, Op.FSUB, Op.FMUL, Op.FMA):
            arithmetic += n.bits == 32
        i += 1
    if arithmetic >= 2 * pairs + 2:
        for pair in find_float_pairs(dag):
            pairs += pack_pair(dag, &pair)
    return pairs


cdef Op packed_form(Op op) noexcept nogil:
    if op == Op.FMA:
        return Op.PK_FMA
    return Op.PK_FADD if op == Op.FADD else Op.PK_FMUL if op == Op.FMUL else Op.DEAD


cdef inline bint is_for_one_user(const Node* n) noexcept nogil:
    return n.bits == 32 and n.divergent and n.uses.size == 1


cdef inline bint is_widened_in_passing(const Node* n) noexcept nogil:
    """A mixed multiply-add would read the half, and need no conversion."""
    return n.op == Op.FPEXT and n.uses.size == 1


cdef bint pair_for_free(const Node* low, const Node* high) noexcept nogil:
    """A value that is repeated takes at most a move, which all its users share."""
    if low.op in (Op.FNEG, Op.FABS) or high.op in (Op.FNEG, Op.FABS):
        return False  # alone, they would be modifiers
    if is_widened_in_passing(low) and is_widened_in_passing(high):
        return False
    if low == high:
        return True
    if low.op == Op.EXTRACT and high.op == Op.EXTRACT:
        return arg(low, 0) == arg(high, 0) and (
            bit_offset(low) % 64 == 0 and bit_offset(high) == bit_offset(low) + 32
        )
    if low.op == Op.EXTRACT or high.op == Op.EXTRACT:
        return False
    return is_for_one_user(low) and is_for_one_user(high)


cdef bint can_pack(const Node* low, const Node* high) noexcept nogil:
    """With no other user, neither can depend on the other."""
    cdef uint32_t i
    if low.op != high.op or packed_form(low.op) == Op.DEAD:
        return False
    if not is_for_one_user(low) or not is_for_one_user(high):
        return False
    for i in range(low.arity):
        if not pair_for_free(arg(low, i), arg(high, i)):
            return False
    return True


cdef inline uint32_t pair_offset(const Node* part) noexcept nogil:
    """The aligned pair of dwords that an extract lies in starts at this bit."""
    return bit_offset(part) // 64 * 64


cdef inline bint is_in_a_pair(const Node* n) noexcept nogil:
    return n.op == Op.EXTRACT and bit_offset(n) % 32 == 0 and pair_offset(n) + 64 <= arg(n, 0).bits


cdef Node* packed(Dag* dag, Node* low, Node* high) noexcept nogil:
    cdef Node* args[3]
    cdef uint64_t selects = 0
    cdef uint32_t op = Opcode.V_PK_FMA_F32, i
    derive_from(dag, low)
    for i in range(low.arity):
        x = arg(low, i)
        if x == arg(high, i) and is_in_a_pair(x):  # both lanes can read one half
            args[i] = extract(dag, arg(x, 0), pair_offset(x), 64)
            selects |= 1ULL << (i + <uint32_t>(OP_SEL_AT if bit_offset(x) % 64 else LOW_HALVES_AT))
        else:
            args[i] = concat(dag, x, arg(high, i))
    if selects:
        if low.op != Op.FMA:
            op = Opcode.V_PK_ADD_F32 if low.op == Op.FADD else Opcode.V_PK_MUL_F32
        return make(dag, Op.MACHINE, 64, low.arity, args, op | selects, 0)
    return make(dag, packed_form(low.op), 64, low.arity, args, 0, low.flags & high.flags)


cdef inline bint are_sibling_phis(const Node* low, const Node* high) noexcept nogil:
    if low.op != Op.PHI or high.op != Op.PHI or low == high or low.block != high.block:
        return False
    return low.bits == 32 and high.bits == 32 and low.divergent and high.divergent


cdef bint receive_arithmetic(const Node* low, const Node* high) noexcept nogil:
    cdef uint32_t i
    for i in range(low.arity):
        a, b = arg(low, i), arg(high, i)
        if a.op == Op.PHI and b.op == Op.PHI and a.arity == 1 and b.arity == 1:
            a, b = arg(a, 0), arg(b, 0)
        if a.op == b.op and a != b and packed_form(a.op) != Op.DEAD:
            return True
    return False


cdef Node* other_user(Node* n, const Node* group) noexcept nogil:
    """If it has just one besides the tuple, or else itself."""
    if n.uses.size != 2:
        return n
    return n.uses.first.next.user if n.uses.first.user == group else n.uses.first.user


cdef void pair_phis(Dag* dag, Node* group) noexcept nogil:
    """Those in the tuple, or those that also take its parts. The tuple may merge with another."""
    cdef uint32_t i = 0
    while group.op == Op.CONCAT and i + 1 < group.arity and 32 * group.arity == group.bits:
        low, high = arg(group, i), arg(group, i + 1)
        if packed_form(low.op) != Op.DEAD:
            low, high = other_user(low, group), other_user(high, group)
        if are_sibling_phis(low, high) and receive_arithmetic(low, high):
            join_phis(dag, low, high)
        i += 2


cdef void pair_accumulators(Dag* dag, Block* header) noexcept nogil:
    """These are the sums of a product of tiles, which may be stored one by one in the end."""
    cdef Vec[Node*]* phis = dag.arena.make[Vec[NodePointer]]()
    for phi in header.phis:
        phis.push(dag.arena, phi)
    for phi in phis[0]:
        if phi.op == Op.PHI and (twin := twin_accumulator(dag, phi)) != NULL and twin != phi:
            join_phis(dag, phi, twin)


cdef void pair_rounded_phis(Dag* dag, Node* low, Node* high) noexcept nogil:
    """Sums that are stored as 16-bit floats."""
    if low.op == Op.FPTRUNC and high.op == Op.FPTRUNC:
        low, high = arg(low, 0), arg(high, 0)
        if are_sibling_phis(low, high) and receive_arithmetic(low, high):
            join_phis(dag, low, high)


cdef void join_phis(Dag* dag, Node* low, Node* high) noexcept nogil:
    cdef uint32_t i
    derive_from(dag, low)
    pair = new_phi(dag, low.block, 64)
    pair.divergent = True
    for i in range(low.arity):
        append_arg(dag, pair, concat(dag, arg(low, i), arg(high, i)))
    replace(dag, low, extract(dag, pair, 0, 32))
    replace(dag, high, extract(dag, pair, 32, 32))


cdef uint32_t pack_tuple(Dag* dag, Node* n, Vec[Node*]* parts) noexcept nogil:
    cdef uint32_t arity = n.arity, offset = 0, count = 0, i = 0
    cdef Node* unpacked[WIDEST]
    parts.size = 0
    while i < arity:
        part = arg(n, i)
        i += 1
        if offset % 64 == 0 and i < arity and count < WIDEST and can_pack(part, arg(n, i)):
            unpacked[count], unpacked[count + 1] = part, arg(n, i)
            part, i, count = packed(dag, part, arg(n, i)), i + 1, count + 2
        parts.push(dag.arena, part)
        offset += part.bits
    if count:
        derive_from(dag, n)
        replace(dag, n, make(dag, Op.CONCAT, n.bits, parts.size, parts.items, 0, 0))
    for i in range(count):
        erase(dag, unpacked[i])
    return count // 2


# Forward

cdef bint suits_packing(const Node* user, const Node* operand) noexcept nogil:
    """Not if a lone instruction would have taken it for nothing."""
    if operand.op == Op.FNEG:
        operand = arg(operand, 0)
    if operand.op == Op.CONST:
        return operand.uses.size >= FEWEST_SHARERS
    if operand.op == Op.FABS or is_widened_in_passing(operand):
        return False
    return not (operand.op == Op.FPEXT and user.op == Op.FMA)


cdef Node* packed_operand(
    Dag* dag, Node* low, Node* high, uint32_t index, uint64_t* modifiers
) noexcept nogil:
    if low.op == Op.FNEG and high.op == Op.FNEG:
        low, high = arg(low, 0), arg(high, 0)
        modifiers[0] ^= 1ULL << (index + <uint32_t>NEG_AT)
    if low != high:
        return concat(dag, low, high)
    cdef bint is_high = is_in_a_pair(low) and bit_offset(low) % 64 != 0
    modifiers[0] |= 1ULL << (index + <uint32_t>(OP_SEL_AT if is_high else LOW_HALVES_AT))
    if is_in_a_pair(low):
        return extract(dag, arg(low, 0), pair_offset(low), 64)
    return constant(dag, 64, low.imm) if low.op == Op.CONST else concat(dag, low, undef(dag, 32))


cdef bint pack_pair(Dag* dag, const Pair* pair) noexcept nogil:
    cdef Node* args[3]
    cdef uint64_t form = Opcode.V_PK_ADD_F32
    cdef uint32_t i
    low, high = pair.low, pair.high
    if low.op == Op.DEAD or high.op == Op.DEAD:
        return False
    for i in range(low.arity):
        if not suits_packing(low, resolved(pair.lows[i])):
            return False
    if low.op == Op.FSUB:
        form |= <uint64_t>SECOND_OPERAND << NEG_AT
    elif low.op != Op.FADD:
        form = Opcode.V_PK_MUL_F32 if low.op == Op.FMUL else Opcode.V_PK_FMA_F32
    derive_from(dag, low)
    for i in range(low.arity):
        args[i] = packed_operand(dag, resolved(pair.lows[i]), resolved(pair.highs[i]), i, &form)
    both = make(dag, Op.MACHINE, 64, low.arity, args, form, 0)
    replace(dag, low, extract(dag, both, 0, 32))
    replace(dag, resolved(high), extract(dag, both, 32, 32))
    return True
