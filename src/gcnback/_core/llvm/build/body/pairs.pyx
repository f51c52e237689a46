from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport binary, concat, constant, extract, make2
from gcnback._core.dag.node cimport Dag, Node, Op, arg
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode

cdef enum:
    HALF_SIGN = 0x8000


cdef inline bint are_constants(Node** halves) noexcept nogil:
    return halves[0].op == Op.CONST and halves[1].op == Op.CONST


cdef bint need_packing(Node** halves) noexcept nogil:
    """A packed instruction reads the halves of one register in any order, or one of them twice."""
    low, high = halves[0], halves[1]
    if low == high or are_constants(halves):
        return False
    if low.op != Op.EXTRACT or high.op != Op.EXTRACT or arg(low, 0) != arg(high, 0):
        return True
    return low.imm // 32 != high.imm // 32


cdef void compute_pair(
    Dag* dag, Op op, Node** a, Node** b, uint32_t flags, Node** out
) noexcept nogil:
    if op not in (Op.FADD, Op.FSUB, Op.FMUL) or not has_opcode(dag.target, Opcode.V_PK_ADD_F16):
        return
    if need_packing(a) and need_packing(b) or are_constants(a) and are_constants(b):
        return
    left, right = concat(dag, a[0], a[1]), concat(dag, b[0], b[1])
    if op == Op.FSUB:
        right = binary(dag, Op.XOR, right, constant(dag, 32, HALF_SIGN * 0x10001ULL))
    both = make2(dag, Op.PK_FMUL if op == Op.FMUL else Op.PK_FADD, 32, left, right, 0, flags)
    out[0], out[1] = extract(dag, both, 0, 16), extract(dag, both, 16, 16)
