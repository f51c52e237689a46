"""Demanded-bits simplification, as in LLVM's SimplifyDemandedBits.

A user that reads only some bits of a value needs none of the work that affects only the others:

    store.i8 (add (and x, 0xFF), y)   =>   store.i8 (add x, y)

The mask is pushed down through a few levels of nodes that have one user. A shared node is never
rebuilt, which would compute it twice, but it can be bypassed.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport make
from gcnback._core.dag.known_bits cimport largest
from gcnback._core.dag.node cimport Op, arg
from gcnback._core.support.bits cimport bit_length, ones

cdef enum:
    DEPTH = 3


cdef Node* bypass(Node* n, uint64_t mask) noexcept nogil:
    """An operand that already has the demanded bits, or NULL."""
    cdef uint64_t reach = ones(bit_length(mask)) if n.op == Op.ADD else mask
    cdef uint32_t i
    if n.op == Op.AND:
        for i in range(2):
            if mask & largest(arg(n, i)) & ~arg(n, 1 - i).known_one == 0:
                return arg(n, i)
    elif n.op in (Op.OR, Op.XOR, Op.ADD):
        for i in range(2):
            if reach & largest(arg(n, 1 - i)) == 0:
                return arg(n, i)
    elif n.op == Op.SBFE and arg(n, 1).op == Op.CONST and arg(n, 2).op == Op.CONST:
        if arg(n, 1).imm == 0 and mask <= ones(arg(n, 2).imm % 32):
            return arg(n, 0)
    return NULL


cdef inline bint passes_demand(Op op) noexcept nogil:
    return op in (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.SELECT)


cdef uint64_t operand_demand(const Node* n, uint32_t index, uint64_t mask) noexcept nogil:
    """The bits of an operand that reach the demanded ones; 0 to leave it alone."""
    if n.op in (Op.ADD, Op.SUB, Op.MUL):
        return ones(bit_length(mask))
    if n.op in (Op.OR, Op.XOR) or (n.op == Op.SELECT and index > 0):
        return mask
    if n.op == Op.AND and index == 0:
        return mask & largest(arg(n, 1))
    if (n.op == Op.SHL or n.op == Op.LSHR) and index == 0:
        if arg(n, 1).op != Op.CONST or arg(n, 1).imm >= n.bits:
            return ones(bit_length(mask)) if n.op == Op.SHL else 0
        return mask >> arg(n, 1).imm if n.op == Op.SHL else mask << arg(n, 1).imm
    return 0


cdef Node* simplify(Dag* dag, Node* n, uint64_t mask, int depth) noexcept nogil:
    cdef Node* args[3]
    cdef bint changed = False
    cdef uint64_t demand
    cdef uint32_t i
    mask &= ones(n.bits)
    if mask == ones(n.bits) or mask == 0 or n.bits > 64:
        return n
    operand = bypass(n, mask)
    if operand != NULL:
        return operand
    if depth == 0 or n.uses.size != 1 or not passes_demand(n.op):
        return n
    for i in range(n.arity):
        args[i], demand = arg(n, i), operand_demand(n, i, mask)
        if demand and args[i].arity:
            args[i] = simplify(dag, args[i], demand, depth - 1)
        changed |= args[i] != arg(n, i)
    # Without the flags: what they promised of the old operands need not hold of the new ones.
    return make(dag, n.op, n.bits, n.arity, args, n.imm, 0) if changed else n


cdef Node* demanded(Dag* dag, Node* n, uint64_t mask) noexcept nogil:
    return simplify(dag, n, mask, DEPTH)


cdef Node* with_demanded(Dag* dag, Node* n, int index, uint64_t mask) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t i
    simpler = demanded(dag, arg(n, index), mask)
    if simpler == arg(n, index):
        return NULL
    for i in range(n.arity):
        args[i] = arg(n, i)
    args[index] = simpler
    return make(dag, n.op, n.bits, n.arity, args, n.imm, 0)
