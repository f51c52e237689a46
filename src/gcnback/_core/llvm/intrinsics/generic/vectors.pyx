"""A vector is a list of scalars here, so most of these only choose among nodes."""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.builder cimport binary, constant, convert, icmp, resize, select
from gcnback._core.dag.node cimport EQ, LT, NE, Node, Op
from gcnback._core.llvm.build.body.scalars cimport compute2
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Type, lanes_of
from gcnback._core.llvm.build.types cimport count_parts, with_lanes
from gcnback._core.llvm.intrinsics.signatures cimport operand, require_fit
from gcnback._core.support.bits cimport signed_value


cdef inline Node** lanes(const Call* call, uint32_t index) noexcept nogil:
    return call.operands[index].value.parts


cdef inline Node* number(Builder* b, uint32_t bits, uint32_t value) noexcept nogil:
    return resize(b.dag, Op.ZEXT, bits, constant(b.dag, 32, value))


cdef inline bint is_vector_like(const Type* type, const Type* other) noexcept nogil:
    return type.kind == Kind.VECTOR and type.scalar == other.scalar


# Counting lanes

cdef void step_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t i
    for i in range(call.result.parts):
        out[i] = number(b, call.result.scalar.bits, i)


cdef void lanes_below(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """A lane is on if the base plus its number is below the end. The sum does not wrap."""
    cdef uint32_t i
    base, end = operand(call, 0), operand(call, 1)
    require_fit(b, call, call.result.scalar == b.integers[1] and base.bits == end.bits)
    room = resize(b.dag, Op.ZEXT, max(base.bits, 32U), binary(b.dag, Op.USUBSAT, end, base))
    for i in range(call.result.parts):
        out[i] = icmp(b.dag, LT, number(b, room.bits, i), room)


cdef void vector_length(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    left = resize(b.dag, Op.ZEXT, max(call.overloaded.bits, 32U), operand(call, 0))
    length = binary(b.dag, Op.UMIN, left, number(b, left.bits, operand(call, 1).imm))
    out[0] = resize(b.dag, Op.ZEXT, 32, length)


cdef void count_leading_lanes(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """Counts those that are zero, from lane 0 on."""
    cdef uint32_t i
    zero = constant(b.dag, call.overloaded.scalar.bits, 0)
    out[0] = number(b, call.result.bits, call.overloaded.parts)
    for i in reversed(range(call.overloaded.parts)):
        is_set = icmp(b.dag, NE, lanes(call, 0)[i], zero)
        out[0] = select(b.dag, is_set, number(b, call.result.bits, i), out[0])


# Moving lanes

cdef void reverse_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t i
    for i in range(call.result.parts):
        out[i] = lanes(call, 0)[call.result.parts - 1 - i]


cdef uint32_t start_of(Builder* b, const Call* call, const Type* piece) noexcept nogil:
    """The last operand says where a piece lies in the first."""
    cdef uint64_t start = operand(call, call.arity - 1).imm, count = call.overloaded.count
    require_fit(b, call, is_vector_like(piece, call.overloaded) and (
        start % piece.count == 0 and start < count and start + piece.count <= count
    ))
    return start


cdef void extract_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t start = start_of(b, call, call.result), i
    for i in range(call.result.parts):
        out[i] = lanes(call, 0)[start + i]


cdef void insert_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    piece = call.operands[1].value
    cdef uint32_t start = start_of(b, call, piece.type), i
    for i in range(call.result.parts):
        out[i] = piece.parts[i - start] if i - start < piece.type.parts else lanes(call, 0)[i]


cdef void splice_vectors(Builder* b, int to_right, Call* call, Node** out) noexcept nogil:
    """Takes a window of the two vectors. The older form shifts right by a negative distance."""
    cdef int64_t count = call.result.count, distance = signed_value(operand(call, 2).imm, 32), i
    cdef int64_t start = count - max(distance, -distance) if to_right or distance < 0 else distance
    require_fit(b, call, 0 <= start <= count)
    for i in range(start, start + count):
        out[i - start] = lanes(call, i // count)[i % count]


cdef void interleave_vectors(Builder* b, int count, Call* call, Node** out) noexcept nogil:
    cdef uint32_t each = lanes_of(call.result) // count, i
    require_fit(b, call, call.arity == <uint32_t>count and 0 < each * count == call.result.parts)
    for i in range(call.arity):
        require_fit(b, call, call.operands[i].value.type == with_lanes(b, call.result.scalar, each))
    for i in range(call.result.parts):
        out[i] = lanes(call, i % count)[i // count]


cdef void deinterleave_vector(Builder* b, int count, Call* call, Node** out) noexcept nogil:
    cdef uint32_t each = call.overloaded.parts // count, i
    require_fit(b, call, call.result.kind == Kind.STRUCT and call.result.count == <uint32_t>count)
    require_fit(b, call, each * count == call.overloaded.parts)
    piece = with_lanes(b, call.overloaded.scalar, each)
    for i in range(call.result.count):
        require_fit(b, call, call.result.members[i].type == piece)
    for i in range(call.overloaded.parts):
        out[i % count * each + i // count] = lanes(call, 0)[i]


cdef void compress_vector(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t count = call.result.parts, i, place
    dag, taken = b.dag, constant(b.dag, 32, 0)
    count_parts(b, count * count)
    for i in range(count):
        out[i] = lanes(call, 2)[i]
        for place in range(i + 1):
            is_next = icmp(dag, EQ, taken, constant(dag, 32, place))
            goes_here = binary(dag, Op.AND, lanes(call, 1)[i], is_next)
            out[place] = select(dag, goes_here, lanes(call, 0)[i], out[place])
        taken = binary(dag, Op.ADD, taken, convert(dag, Op.ZEXT, 32, lanes(call, 1)[i]))


# Combining lanes

cdef void reduce_partly(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    terms = call.operands[1].value
    cdef uint32_t count = call.result.parts, i
    require_fit(b, call, is_vector_like(terms.type, call.result) and terms.type.parts % count == 0)
    for i in range(terms.type.parts):
        total = lanes(call, 0)[i] if i < count else out[i % count]
        out[i % count] = compute2(b, <Op>op, call.result.scalar, total, terms.parts[i], 0)


cdef void last_active_lane(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t i
    out[0] = operand(call, 2)
    for i in range(call.overloaded.parts):
        out[0] = select(b.dag, lanes(call, 1)[i], lanes(call, 0)[i], out[0])


cdef void match_lanes(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t i, k
    sought = call.operands[1].value
    require_fit(b, call, is_vector_like(sought.type, call.overloaded))
    count_parts(b, call.result.parts * sought.type.parts)
    for i in range(call.result.parts):
        is_found = constant(b.dag, 1, 0)
        for k in range(sought.type.parts):
            is_equal = icmp(b.dag, EQ, lanes(call, 0)[i], sought.parts[k])
            is_found = binary(b.dag, Op.OR, is_found, is_equal)
        out[i] = binary(b.dag, Op.AND, is_found, lanes(call, 2)[i])


# Predicated operations

cdef Node* is_enabled(Builder* b, const Call* call, uint32_t mask, uint32_t lane) noexcept nogil:
    is_counted = icmp(b.dag, LT, constant(b.dag, 32, lane), operand(call, call.arity - 1))
    return binary(b.dag, Op.AND, lanes(call, mask)[lane], is_counted)


cdef void merge_vectors(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    cdef uint32_t i
    for i in range(call.result.parts):
        out[i] = select(b.dag, is_enabled(b, call, 0, i), lanes(call, 1)[i], lanes(call, 2)[i])


cdef void reduce_enabled(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef uint32_t i
    out[0] = operand(call, 0)
    for i in range(call.overloaded.parts):
        total = compute2(b, <Op>op, call.result, out[0], lanes(call, 1)[i], 0)
        out[0] = select(b.dag, is_enabled(b, call, 2, i), total, out[0])
