"""Each byte of the result is traced back, through shifts, masks and ORs, to the byte of some value
that it is a copy of. If all four come from two values or are zero, one v_perm_b32 gathers them:

    or (and x, 0xFF), (shl (and y, 0xFF), 8)   =>   perm y, x, 0x0C0C0400

It is done only if enough nodes die to pay for the selectors, which take a literal.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport constant, make3
from gcnback._core.dag.immediates cimport PERM_IDENTITY, PERM_ZERO_BYTE
from gcnback._core.dag.node cimport Op, arg
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    DEPTH = 4  # A byte is traced through at most so many nodes.

cdef struct Byte:
    Node* source
    uint32_t index


cdef inline bint is_zero(const Node* n, uint32_t index) noexcept nogil:
    return n.known_zero >> 8 * index & 0xFF == 0xFF


cdef inline bint is_whole_bytes(const Node* amount) noexcept nogil:
    return amount.op == Op.CONST and amount.imm < 32 and amount.imm % 8 == 0


cdef inline bint moves_bytes(const Node* n) noexcept nogil:
    if n.op in (Op.SHL, Op.LSHR, Op.UBFE):
        return is_whole_bytes(arg(n, 1))
    if n.op == Op.FSHR:
        return is_whole_bytes(arg(n, 2))
    return n.op == Op.OR or n.op == Op.PERM or (n.op == Op.AND and arg(n, 1).op == Op.CONST)


cdef bint step_back(Byte* byte, bint through_joins) noexcept nogil:
    """Moves to the byte of an operand that this one is a copy of, if there is one."""
    n = byte.source
    cdef uint32_t index = byte.index, side = 0
    if not moves_bytes(n) or (n.op in (Op.OR, Op.PERM, Op.FSHR) and not through_joins):
        return False
    if n.op == Op.OR:
        side = is_zero(arg(n, 0), index)
        if not is_zero(arg(n, 1 - side), index):
            return False
    elif n.op == Op.PERM:
        index = arg(n, 2).imm >> 8 * index & 0xFF
        if arg(n, 2).op != Op.CONST or index >= 8:
            return False
        side, index = index < 4, index % 4
    elif n.op == Op.FSHR:
        index += arg(n, 2).imm // 8
        side, index = index < 4, index % 4
    elif n.op == Op.AND:
        if arg(n, 1).imm >> 8 * index & 0xFF != 0xFF:
            return False
    elif n.op == Op.UBFE and (arg(n, 2).op != Op.CONST or arg(n, 2).imm % 32 < 8 * index + 8):
        return False
    elif n.op == Op.SHL:
        index -= arg(n, 1).imm // 8
    else:
        index += arg(n, 1).imm // 8
    if index < 4:
        byte.source, byte.index = arg(n, side), index
    return index < 4


cdef uint32_t trace(Byte* byte, bint through_joins) noexcept nogil:
    """Goes back over the nodes that nothing else needs, and counts them."""
    cdef uint32_t steps = 0
    while steps < DEPTH and byte.source.uses.size == 1 and step_back(byte, through_joins):
        steps += 1
    return steps


cdef Node* gather(Dag* dag, Node* n, bint through_joins) noexcept nogil:
    cdef Node* sources[2]
    cdef uint32_t spared[2]  # under each operand, the nodes that all of its bytes go around
    cdef uint32_t selectors = 0, count = 0, side, i
    cdef Byte byte
    if not has_opcode(dag.target, Opcode.V_PERM_B32):
        return NULL
    spared[0] = spared[1] = DEPTH + 1
    for i in range(4):
        byte.source, byte.index = n, i
        if is_zero(n, i):
            selectors |= <uint32_t>PERM_ZERO_BYTE << 8 * i
            continue
        if not step_back(&byte, True):
            return NULL
        side = byte.source != arg(n, 0)
        spared[side] = min(trace(&byte, through_joins), spared[side])
        side = 0
        while side < count and sources[side] != byte.source:
            side += 1
        if side == 2:
            return NULL
        sources[side], count = byte.source, max(count, side + 1)
        selectors |= (4 * side + byte.index) << 8 * i
    # An OR takes in one shift or mask anyway.
    if spared[0] % (DEPTH + 1) + spared[1] % (DEPTH + 1) < (2 if n.op == Op.OR else 1):
        return NULL
    if selectors == PERM_IDENTITY:
        return sources[0]
    return make3(dag, Op.PERM, 32, sources[count - 1], sources[0], constant(dag, 32, selectors), 0)


cdef Node* gathered(Dag* dag, Node* n) noexcept nogil:
    if not moves_bytes(arg(n, 0)) and not moves_bytes(arg(n, 1)):
        return NULL
    whole = gather(dag, n, True)
    return whole if whole != NULL else gather(dag, n, False)
