"""Builds float constants, and compares with them."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport constant, make2
from gcnback._core.dag.node cimport Dag, Node, Op
from gcnback._core.support.floats cimport float_pattern
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, Target, has


cdef inline Node* float_like(Dag* dag, const Node* x, double value) noexcept nogil:
    """The constant, as wide as x."""
    return constant(dag, x.bits, float_pattern(value, x.bits))


cdef inline Node* compare_with(Dag* dag, Node* x, uint32_t predicate, double value) noexcept nogil:
    return make2(dag, Op.FCMP, 1, x, float_like(dag, x, value), predicate, 0)


cdef inline bint is_fma_fast(const Target* target, uint32_t bits) noexcept nogil:
    if bits == 16:
        return has_opcode(target, Opcode.V_FMA_F16)
    return bits == 64 or has(target, Feature.FAST_FMA)
