"""Estimates how many instructions a node becomes, for the passes that copy or speculate code."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node, Op, arg, is_lifetime_marker, is_pinned

cdef enum:
    DIVISION_COST = 24  # This and the next are for a dword. Wider ones take four times as many.
    CONSTANT_DIVISION_COST = 4
    ACCURATE_FLOAT_COST = 10  # An approximation is refined, or its argument is reduced.
    SCALED_FLOAT_COST = 4  # One instruction has its operand or its result scaled.


cdef inline uint32_t cost_of(const Node* n) noexcept nogil:
    cdef uint32_t words = 2 if n.bits > 32 else 1
    if is_pinned(n):
        return n.op != Op.JUMP and n.op != Op.ASSUME and not is_lifetime_marker(n)
    if n.op in (Op.EXTRACT, Op.CONCAT, Op.ANYEXT, Op.FREEZE, Op.FNEG, Op.FABS, Op.INT_TO_PTR):
        return 0
    if n.op in (Op.UDIV, Op.SDIV, Op.UREM, Op.SREM):
        if arg(n, 1).op == Op.CONST:
            return words * words * CONSTANT_DIVISION_COST
        return words * words * DIVISION_COST
    if n.op in (Op.FDIV, Op.FREM, Op.FSQRT, Op.FEXP, Op.FLOG):
        return ACCURATE_FLOAT_COST
    if n.op in (Op.FEXP2, Op.FLOG2, Op.FSIN, Op.FCOS):
        return SCALED_FLOAT_COST
    if n.op == Op.INDEX_READ or n.op == Op.INDEX_WRITE:
        return arg(n, 0).bits // 64  # It lies between one move and a select for each dword.
    return n.arity != 0
