from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport make, resize, select, unary
from gcnback._core.dag.node cimport CONTRACT, OP_ROWS, Node, Op
from gcnback._core.llvm.build.body.pairs cimport compute_pair
from gcnback._core.llvm.build.body.scalars cimport compare, compute
from gcnback._core.llvm.build.metadata cimport accuracy_flag
from gcnback._core.llvm.build.state cimport (
    Builder, Type, Value, is_aggregate, is_float, is_integer, is_pointer, lanes_of,
)
from gcnback._core.llvm.build.types cimport integer_type, new_value, spell, with_lanes, wrong_type
from gcnback._core.llvm.build.vocabulary cimport KEPT_FLAGS
from gcnback._core.support.errors cimport invalid


cdef void check_fast_math(Builder* b, uint32_t flags, const Type* result) noexcept nogil:
    if flags and not (is_float(result) or is_aggregate(result)):
        invalid(b.dag.position, b.arena.format(
            "fast-math flags need a result of floats, not %s", spell(b, result)
        ))


cdef inline void check_same(
    Builder* b, const char* user, const Type* type, Value value
) noexcept nogil:
    if value.type != type:
        wrong_type(b, user, spell(b, type), value.type)


cdef Value build_integer_op(Builder* b, Op op, Value x, Value y, uint32_t flags) noexcept nogil:
    cdef Node* args[2]
    cdef uint32_t i
    if not is_integer(x.type):
        wrong_type(b, OP_ROWS[<int>op].name, "integers", x.type)
    check_same(b, OP_ROWS[<int>op].name, x.type, y)
    result = new_value(b, x.type)
    for i in range(x.type.parts):
        args[0], args[1] = x.parts[i], y.parts[i]
        if op in (Op.SHL, Op.LSHR, Op.ASHR):
            args[1] = resize(b.dag, Op.ZEXT, 32, args[1])
        result.parts[i] = make(b.dag, op, args[0].bits, 2, args, 0, flags & KEPT_FLAGS)
    return result


cdef Value build_float_op(Builder* b, Op op, Value x, Value y, uint32_t flags) noexcept nogil:
    cdef Node* args[2]
    cdef uint32_t i
    if not is_float(x.type):
        wrong_type(b, OP_ROWS[<int>op].name, "floats", x.type)
    check_same(b, OP_ROWS[<int>op].name, x.type, y)
    flags |= accuracy_flag(b)
    if b.module.options.fp_contract:
        flags |= CONTRACT
    result = new_value(b, x.type)
    cdef bint may_pair = x.type.scalar == b.half and not b.program.changes_float_mode
    for i in range(0, x.type.parts - 1 if may_pair else 0, 2):
        compute_pair(b.dag, op, x.parts + i, y.parts + i, flags, result.parts + i)
    for i in range(x.type.parts):
        if result.parts[i] == NULL:
            args[0], args[1] = x.parts[i], y.parts[i]
            result.parts[i] = compute(b, op, x.type.scalar, 1 + (op != Op.FNEG), args, flags)
    return result


cdef Value build_comparison(
    Builder* b, bint on_floats, uint32_t predicate, Value x, Value y, uint32_t flags
) noexcept nogil:
    cdef uint32_t i
    if on_floats and not is_float(x.type):
        wrong_type(b, "fcmp", "floats", x.type)
    if not (on_floats or is_integer(x.type) or is_pointer(x.type)):
        wrong_type(b, "icmp", "integers or pointers", x.type)
    check_same(b, "fcmp" if on_floats else "icmp", x.type, y)
    result = new_value(b, with_lanes(b, integer_type(b, 1), lanes_of(x.type)))
    for i in range(x.type.parts):
        result.parts[i] = compare(b, x.type.scalar, predicate, x.parts[i], y.parts[i], flags)
    return result


cdef Value build_select(
    Builder* b, Value condition, Value x, Value y, uint32_t flags
) noexcept nogil:
    cdef uint64_t lanes = lanes_of(condition.type)
    cdef uint32_t i
    check_same(b, "select", x.type, y)
    check_fast_math(b, flags, x.type)
    if condition.type.scalar != b.integers[1] or lanes and lanes != lanes_of(x.type):
        wrong_type(b, "select", "an i1, or one for each element, as its condition", condition.type)
    result = new_value(b, x.type)
    for i in range(x.type.parts):
        result.parts[i] = select(b.dag, condition.parts[i if lanes else 0], x.parts[i], y.parts[i])
    return result


cdef Value build_freeze(Builder* b, Value value) noexcept nogil:
    cdef uint32_t i
    result = new_value(b, value.type)
    for i in range(value.type.parts):
        part = value.parts[i]
        result.parts[i] = part if part.op == Op.CONST else unary(b.dag, Op.FREEZE, part)
    return result
