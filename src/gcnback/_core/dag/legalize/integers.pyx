from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

include "legalize_integers.pxi"


cdef inline uint32_t padded(uint32_t bits) noexcept nogil:
    return align_up(bits, 32)


cdef inline bint adds_pairs(Dag* dag, const Node* n) noexcept nogil:
    """Whether one instruction makes this 64-bit sum. That one has no carry out."""
    cdef Node* addends[2]
    addends[0], addends[1] = arg(n, 0), arg(n, 1)
    if not has_opcode(dag.target, Opcode.V_LSHL_ADD_U64 if n.divergent else Opcode.S_ADD_NC_U64):
        return False
    return find(dag, Op.CARRY, 1, 2, addends, 0) == NULL


cdef inline bint is_pair(const Node* n) noexcept nogil:
    """Whether it comes in adjacent registers by itself."""
    return n.op not in (Op.CONST, Op.CONCAT, Op.ZEXT, Op.SEXT, Op.SELECT, Op.AND, Op.OR, Op.XOR)


cdef Node* promoted(Dag* dag, Node* n, Op extension) noexcept nogil:
    """The same operation on whole dwords. A shift's amount and a carry keep their widths."""
    cdef Node* args[3]
    cdef uint32_t bits = padded(arg(n, 0).bits), i
    for i in range(n.arity):
        args[i] = arg(n, i)
        if OP_ROWS[<int>n.op].operands[i] in b"wx":
            args[i] = convert(dag, extension, bits, args[i])
    if n.op == Op.ICMP:
        return make(dag, n.op, 1, 2, args, n.imm, 0)
    return extract(dag, make(dag, n.op, bits, n.arity, args, 0, 0), 0, n.bits)


cdef Node* own_bit(Dag* dag, Node* mask) noexcept nogil:
    """A divergent mask is the same only in the lanes that ask; the node may float above them."""
    every = constant(dag, 32, ones(32))
    lane = binary(dag, Op.MBCNT_LO, every, constant(dag, 32, 0))
    if mask.bits > 32:
        lane = binary(dag, Op.MBCNT_HI, every, lane)
    return extract(dag, binary(dag, Op.LSHR, mask, lane), 0, 1)


cdef Node* expand_integer(Dag* dag, Node* n, const char** rule_name) noexcept nogil:
    if n.op == Op.PHI:
        return expand_phi(dag, n)
    if n.op == Op.CONCAT:
        return expand_concat(dag, n)
    if n.op == Op.INVERSE_BALLOT:
        return own_bit(dag, arg(n, 0))
    return apply_rules(dag, n, rule_name)
