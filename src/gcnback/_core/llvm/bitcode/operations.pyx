from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport NSW, NUW, Op
from gcnback._core.llvm.bitcode.codes cimport (
    cast_of_code, float_op_of_code, float_predicate_of_code, integer_op_of_code,
    integer_predicate_of_code,
)
from gcnback._core.llvm.bitcode.state cimport Decoder, damaged, unknown_code
from gcnback._core.llvm.build.body.arithmetic cimport (
    build_comparison, build_float_op, build_integer_op,
)
from gcnback._core.llvm.build.body.scalars cimport build_cast
from gcnback._core.llvm.build.state cimport Type, Value, is_float
from gcnback._core.llvm.build.vocabulary cimport (
    IS_DISJOINT, IS_EXACT, NOT_NEGATIVE, SAME_SIGN, Cast,
)

cdef enum:
    NEGATION = 0  # the one unary operator


cdef inline uint32_t wrap_flags(uint64_t flags) noexcept nogil:
    return flag_if(flags, 0, NUW) | flag_if(flags, 1, NSW)


cdef Value coded_unary(Decoder* d, uint64_t code, Value x, uint64_t flags) noexcept nogil:
    if code != NEGATION:
        unknown_code(d, "unary operator", code)
    return build_float_op(d.b, Op.FNEG, x, x, fast_math_flags(flags))


cdef inline uint32_t integer_flags(Op op, uint64_t flags) noexcept nogil:
    if op in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
        return wrap_flags(flags)
    if op in (Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR):
        return flag_if(flags, 0, IS_EXACT)
    return flag_if(flags, 0, IS_DISJOINT) if op == Op.OR else 0


cdef Value coded_binary(Decoder* d, uint64_t code, Value x, Value y, uint64_t flags) noexcept nogil:
    cdef bint on_floats = is_float(x.type)
    cdef int op = float_op_of_code(code) if on_floats else integer_op_of_code(code)
    if op < 0:
        damaged(d, "an operator does not suit its operands")
    if on_floats:
        return build_float_op(d.b, <Op>op, x, y, fast_math_flags(flags))
    return build_integer_op(d.b, <Op>op, x, y, integer_flags(<Op>op, flags))


cdef Value coded_comparison(
    Decoder* d, uint64_t code, Value x, Value y, uint64_t flags
) noexcept nogil:
    cdef int predicate = integer_predicate_of_code(code)
    if predicate >= 0:
        return build_comparison(d.b, False, predicate, x, y, flag_if(flags, 0, SAME_SIGN))
    predicate = float_predicate_of_code(code)
    if predicate < 0:
        damaged(d, "a comparison has no predicate")
    return build_comparison(d.b, True, predicate, x, y, fast_math_flags(flags))


cdef inline uint32_t cast_flags(Cast kind, uint64_t flags) noexcept nogil:
    if kind == Cast.TRUNC:
        return wrap_flags(flags)
    if kind == Cast.ZEXT or kind == Cast.UITOFP:
        return flag_if(flags, 0, NOT_NEGATIVE)
    return fast_math_flags(flags) if kind == Cast.FPEXT or kind == Cast.FPTRUNC else 0


cdef Value coded_cast(
    Decoder* d, uint64_t code, Value source, Type* to, uint64_t flags
) noexcept nogil:
    kind = cast_of_code(code)
    if not kind:
        unknown_code(d, "cast", code)
    return build_cast(d.b, kind, source, to, cast_flags(kind, flags))
