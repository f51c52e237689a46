from gcnback._core.dag.legality cimport is_quiet
from gcnback._core.dag.node cimport OP_CONVERGENT, OP_ROWS, has_trait
from gcnback._core.mir.ir cimport Operand
from gcnback._core.mir.select.lanes cimport select_across_lanes
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.isa.opcode cimport IN_VGPR, op_info

include "select_patterns.pxi"


cdef inline bint are_ordinary_halves(Selector* s, const Node* x, const Node* y) noexcept nogil:
    """v_pack_b32_f16 is a float operation: it would change a signalling NaN, and may flush."""
    if s.dag.kernel.attributes.flushes_f16_f64:
        return False
    return is_quiet(x) and is_quiet(y)


cdef inline bint flushes(const Selector* s) noexcept nogil:
    return s.dag.kernel.attributes.flushes_f32


cdef void select_node(Selector* s, Node* n) noexcept nogil:
    if dispatch(s, n):
        return
    if has_trait(n.op, OP_CONVERGENT):
        select_across_lanes(s, n)
        return
    name = OP_ROWS[<int>n.op].name
    unsupported(n.position, s.dag.arena.format("%s on %u bits", name, n.bits))


cdef inline void select_nothing(Selector* s, Node* n) noexcept nogil:
    pass


cdef void select_as_named(Selector* s, Node* n) noexcept nogil:
    """Of a node that names its instruction."""
    cdef Operand uses[4]
    cdef uint32_t op = n.imm & 0xFFFF, i
    for i in range(n.arity):
        if op_info(op).uses[i].places & IN_VGPR:
            uses[i] = as_vector(s, arg(n, i))
        else:
            uses[i] = as_scalar(s, arg(n, i))
    instr = emit(s, op, own(s) if n.bits else NULL, uses)
    instr.mods.imm = n.imm >> 16 & 0xFFFF
    for i in range(n.arity):
        instr.mods.op_sel_hi |= op_info(op).uses[i].is_packed << i


cdef bint has_scalar_rule(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.FCMP:
        return arg(n, 0).bits <= 32 and has_opcode(s.target, Opcode.S_CMP_LT_F32)
    return is_scalar_operation(s, n)
