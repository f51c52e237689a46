from gcnback._core.dag.builder cimport (
    append_arg, binary, concat, constant, extract, icmp, invert, make, new_phi, select,
)
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.node cimport COARSE_GRAINED, EQ, GE, GT, MAY_FLUSH, ON_DEVICE, Op, Scope
from gcnback._core.target.processor cimport Feature, has

include "atomic_accesses.pxi"


cdef bint may_fail_on_bus(const Dag* dag, Atomic atomic, const Access* access) noexcept nogil:
    """PCIe carries only add, exchange and compare-and-swap."""
    if atomic == Atomic.ATOMIC_XCHG or atomic == Atomic.ATOMIC_ADD or access.flags & ON_DEVICE:
        return False
    return access.scope == Scope.SYSTEM or not has(dag.target, Feature.AGENT_FINE_GRAINED_ATOMICS)


cdef bint is_safe_on_floats(const Dag* dag, Atomic atomic, const Access* access) noexcept nogil:
    if atomic == Atomic.ATOMIC_FADD and access.size == 4 and not access.flags & MAY_FLUSH:
        if not (
            has(dag.target, Feature.ATOMIC_FADD_DENORMALS) or dag.kernel.attributes.flushes_f32
        ):
            return False
    return access.flags & COARSE_GRAINED or has(dag.target, Feature.AGENT_FINE_GRAINED_ATOMICS)


cdef bint is_trusted_in_memory(const Dag* dag, Atomic atomic, const Access* access) noexcept nogil:
    if may_fail_on_bus(dag, atomic, access):
        return False
    return atomic < Atomic.ATOMIC_FADD or is_safe_on_floats(dag, atomic, access)


cdef Op operation_of(Atomic atomic) noexcept nogil:
    if atomic == Atomic.ATOMIC_ADD or atomic == Atomic.ATOMIC_SUB:
        return Op.ADD if atomic == Atomic.ATOMIC_ADD else Op.SUB
    if atomic == Atomic.ATOMIC_AND or atomic == Atomic.ATOMIC_OR:
        return Op.AND if atomic == Atomic.ATOMIC_AND else Op.OR
    if atomic == Atomic.ATOMIC_MAX or atomic == Atomic.ATOMIC_MIN:
        return Op.SMAX if atomic == Atomic.ATOMIC_MAX else Op.SMIN
    if atomic == Atomic.ATOMIC_UMAX or atomic == Atomic.ATOMIC_UMIN:
        return Op.UMAX if atomic == Atomic.ATOMIC_UMAX else Op.UMIN
    if atomic == Atomic.ATOMIC_FADD or atomic == Atomic.ATOMIC_FSUB:
        return Op.FADD if atomic == Atomic.ATOMIC_FADD else Op.FSUB
    if atomic == Atomic.ATOMIC_FMAX or atomic == Atomic.ATOMIC_FMIN:
        return Op.FMAX if atomic == Atomic.ATOMIC_FMAX else Op.FMIN
    return Op.XOR


cdef Node* sum_of_halves(Dag* dag, Atomic atomic, Node* x, Node* y, uint32_t at) noexcept nogil:
    x = extract(dag, x, at, 16)
    y = extract(dag, y, at, 16)
    if atomic == Atomic.ATOMIC_PK_FADD:
        return binary(dag, Op.FADD, x, y)
    padding = constant(dag, 16, 0)
    x = concat(dag, padding, x)
    total = binary(dag, Op.FADD, x, concat(dag, padding, y))
    return make(dag, Op.TO_BFLOAT, 16, 1, &total, 0, 0)


cdef Node* after_update(Dag* dag, Atomic atomic, Node* old, Node* operand) noexcept nogil:
    if atomic == Atomic.ATOMIC_XCHG:
        return operand
    if atomic == Atomic.ATOMIC_NAND:
        return invert(dag, binary(dag, Op.AND, old, operand))
    if atomic == Atomic.ATOMIC_PK_FADD or atomic == Atomic.ATOMIC_PK_BFADD:
        low = sum_of_halves(dag, atomic, old, operand, 0)
        return concat(dag, low, sum_of_halves(dag, atomic, old, operand, 16))
    zero, one = constant(dag, old.bits, 0), constant(dag, old.bits, 1)
    if atomic == Atomic.ATOMIC_UINC_WRAP:
        return select(dag, icmp(dag, GE, old, operand), zero, binary(dag, Op.ADD, old, one))
    if atomic == Atomic.ATOMIC_UDEC_WRAP:
        wraps = binary(dag, Op.OR, icmp(dag, EQ, old, zero), icmp(dag, GT, old, operand))
        return select(dag, wraps, operand, binary(dag, Op.SUB, old, one))
    return binary(dag, operation_of(atomic), old, operand)


cdef Node* begin_retry_loop(Dag* dag, Block* before, Block* loop, Node* guess) noexcept nogil:
    jump(dag, before, loop)
    return new_phi(dag, loop, guess.bits)


cdef void end_retry_loop(
    Dag* dag, Node* expected, Node* guess, Node* seen, Block* after
) noexcept nogil:
    loop = expected.block
    branch(dag, loop, icmp(dag, EQ, seen, expected), after, loop)
    append_arg(dag, expected, guess)
    append_arg(dag, expected, seen)
