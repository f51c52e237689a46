"""tools/generators/patterns.py turns nodes.table and the rule files into `dispatch`, one switch on
the node's operation. This file has the guards that those rules call.
"""
from gcnback._core.dag.legality cimport is_quiet
from gcnback._core.dag.node cimport OP_ROWS
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.processor cimport Feature, has

include "select_patterns.pxi"


cdef inline bint are_ordinary_halves(Selector* s, const Node* x, const Node* y) noexcept nogil:
    """v_pack_b32_f16 is a float operation: it would change a signalling NaN, and may flush."""
    if s.dag.kernel.attributes.flushes_f16_f64:
        return False
    return is_quiet(x) and is_quiet(y)


cdef inline bint flushes(const Selector* s) noexcept nogil:
    return s.dag.kernel.attributes.flushes_f32


cdef inline bint needs_product_to_flush(const Selector* s, const Node* n) noexcept nogil:
    if has(s.target, Feature.FLUSHING_BOUNDS):
        return False
    return flushes(s) if n.bits == 32 else s.dag.kernel.attributes.flushes_f16_f64


cdef void select_node(Selector* s, Node* n) noexcept nogil:
    if not dispatch(s, n):
        name = OP_ROWS[<int>n.op].name
        unsupported(n.position, s.dag.arena.format("%s on %u bits", name, n.bits))


cdef inline void select_nothing(Selector* s, Node* n) noexcept nogil:
    pass


cdef bint has_scalar_rule(const Selector* s, const Node* n) noexcept nogil:
    if n.op == Op.FCMP:
        return arg(n, 0).bits <= 32 and has_opcode(s.target, Opcode.S_CMP_LT_F32)
    return is_scalar_operation(s, n)
