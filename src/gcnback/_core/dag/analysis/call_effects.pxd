"""What the calls of a pixel shader do, as far as it matters to helper lanes."""
from libc.stdint cimport uint8_t

from gcnback._core.dag.node cimport (
    OP_CONVERGENT, OP_EFFECT, OP_TERMINATOR, Dag, Node, Op, has_trait, is_lifetime_marker,
)
from gcnback._core.target.abi.kernel cimport ShaderStage, Space

cdef enum CallEffect:
    TAKES_DERIVATIVES = 1
    HAS_EFFECTS = 2


cdef inline uint8_t effects_of_call(const Dag* dag, const Node* n) noexcept nogil:
    """An indirect call may do what any of the shader's callees does."""
    if n.op != Op.CALL and n.op != Op.CALL_INDIRECT or dag.kernel.shader.stage != ShaderStage.PIXEL:
        return 0
    return dag.program.functions.items[n.imm].call_effects if n.op == Op.CALL else dag.call_effects


cdef inline bint is_seen_outside(const Node* n) noexcept nogil:
    """Whether a node other than a call has an effect beyond its own lane's private memory."""
    if n.op == Op.EXPORT or n.op == Op.MACHINE_ACCESS:
        return True
    if n.op in (Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        return n.access.space != Space.PRIVATE
    if has_trait(n.op, OP_CONVERGENT) or has_trait(n.op, OP_TERMINATOR) or n.op == Op.FENCE:
        return False
    return has_trait(n.op, OP_EFFECT) and not is_lifetime_marker(n)
