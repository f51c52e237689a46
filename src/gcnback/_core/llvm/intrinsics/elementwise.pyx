from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport unary
from gcnback._core.dag.node cimport OP_FLOAT, Node, Op, has_trait
from gcnback._core.llvm.build.body.scalars cimport compute, compute2
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.intrinsics.signatures cimport operand


cdef void each_element(
    Builder* b, ElementLowering first, ElementLowering second, int detail, const Call* call,
    Node** out,
) noexcept nogil:
    cdef uint32_t count = call.overloaded.parts, lane, i
    cdef Node* args[MOST_ELEMENT_OPERANDS]
    for lane in range(count):
        for i in range(call.arity):
            value = &call.operands[i].value
            args[i] = value.parts[lane if value.type.parts == count else 0]
        if second != NULL:
            out[count + lane] = second(b, detail, call, args)
        out[lane] = first(b, detail, call, args)


cdef inline uint32_t flags_for(int op, const Call* call) noexcept nogil:
    return call.flags if has_trait(<Op>op, OP_FLOAT) else 0


cdef Node* same_operation(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    return compute(b, <Op>op, call.result.scalar, call.arity, args, flags_for(op, call))


cdef Node* on_first_operand(Builder* b, int op, const Call* call, Node** args) noexcept nogil:
    return unary(b.dag, <Op>op, args[0])


cdef void reduce_vector(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """It goes from left to right, which is the order that floats need."""
    cdef Node** parts = call.operands[call.arity - 1].value.parts
    cdef uint32_t i
    out[0] = operand(call, 0)
    for i in range(call.arity == 1, call.overloaded.parts):
        out[0] = compute2(b, <Op>op, call.result, out[0], parts[i], flags_for(op, call))
