from gcnback._core.dag.builder cimport binary, constant, icmp, invert, select
from gcnback._core.dag.node cimport EQ, GE, GT, Op


cdef Op operation_of(Atomic atomic) noexcept nogil:
    cdef Op[17] operations = [
        Op.DEAD, Op.ADD, Op.SUB, Op.AND, Op.DEAD, Op.OR, Op.XOR,
        Op.SMAX, Op.SMIN, Op.UMAX, Op.UMIN, Op.DEAD, Op.DEAD,
        Op.FADD, Op.FSUB, Op.FMAX, Op.FMIN,
    ]
    return operations[<int>atomic]


cdef Node* after_update(Dag* dag, Atomic atomic, Node* old, Node* operand) noexcept nogil:
    if atomic == Atomic.ATOMIC_XCHG:
        return operand
    if atomic == Atomic.ATOMIC_NAND:
        return invert(dag, binary(dag, Op.AND, old, operand))
    zero, one = constant(dag, old.bits, 0), constant(dag, old.bits, 1)
    if atomic == Atomic.ATOMIC_UINC_WRAP:
        return select(dag, icmp(dag, GE, old, operand), zero, binary(dag, Op.ADD, old, one))
    if atomic == Atomic.ATOMIC_UDEC_WRAP:
        wraps = binary(dag, Op.OR, icmp(dag, EQ, old, zero), icmp(dag, GT, old, operand))
        return select(dag, wraps, operand, binary(dag, Op.SUB, old, one))
    return binary(dag, operation_of(atomic), old, operand)
