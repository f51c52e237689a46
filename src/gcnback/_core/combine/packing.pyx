"""It starts from each tuple, and goes back through the operands while they make pairs for free."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.graph cimport concat, erase, make, remove_dead_nodes, replace
from gcnback._core.dag.node cimport Node, NodePointer, Op, arg
from gcnback._core.isa.opcode cimport Opcode, has_opcode
from gcnback._core.support.arena cimport Vec

cdef enum:
    WIDEST = 32  # dwords


cdef int pack_floats(Dag* dag) except -1 nogil:
    if not has_opcode(dag.target, Opcode.V_PK_FMA_F32):
        return 0
    cdef Vec[Node*]* parts = dag.arena.make[Vec[NodePointer]]()
    cdef uint32_t pairs = 0, i = 0
    remove_dead_nodes(dag)
    while i < dag.nodes.size:  # the pairs of operands that are made join the end
        n = dag.nodes[i]
        if n.op == Op.CONCAT and n.bits >= 64 and n.divergent and n.uses.size:
            pairs += pack_tuple(dag, n, parts)
        i += 1
    return pairs


cdef Op packed_form(Op op) noexcept nogil:
    if op == Op.FMA:
        return Op.PK_FMA
    return Op.PK_FADD if op == Op.FADD else Op.PK_FMUL if op == Op.FMUL else Op.DEAD


cdef inline bint is_for_one_user(const Node* n) noexcept nogil:
    return n.bits == 32 and n.divergent and n.uses.size == 1


cdef bint pair_for_free(const Node* low, const Node* high) noexcept nogil:
    """A value that is repeated takes a move, which all its users share."""
    if low.op in (Op.FNEG, Op.FABS) or high.op in (Op.FNEG, Op.FABS):
        return False  # alone, they would be modifiers
    if low == high:
        return True
    if low.op == Op.EXTRACT and high.op == Op.EXTRACT:
        return arg(low, 0) == arg(high, 0) and low.imm % 64 == 0 and high.imm == low.imm + 32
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


cdef Node* packed(Dag* dag, Node* low, Node* high) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t i
    dag.position = low.position
    for i in range(low.arity):
        args[i] = concat(dag, arg(low, i), arg(high, i))
    return make(dag, packed_form(low.op), 64, low.arity, args, 0, low.flags & high.flags)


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
        dag.position = n.position
        replace(dag, n, make(dag, Op.CONCAT, n.bits, parts.size, parts.items, 0, 0))
    for i in range(count):
        erase(dag, unpacked[i])
    return count // 2
