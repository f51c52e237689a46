from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.dag.graph cimport binary, constant, icmp, resize, select, unary, undef
from gcnback._core.dag.node cimport EQ, Node, Op
from gcnback._core.reader.attributes cimport accuracy_flag
from gcnback._core.reader.calls cimport read_call
from gcnback._core.reader.lexer cimport accept, advance, expect, expected, read_count, spelling
from gcnback._core.reader.memory cimport (
    read_alloca, read_atomicrmw, read_cmpxchg, read_fence, read_load, read_store,
)
from gcnback._core.reader.scalars cimport compare, compute
from gcnback._core.reader.state cimport (
    Kind, Type, here, is_aggregate, is_float, is_integer, is_pointer, lanes_of,
)
from gcnback._core.reader.tokens cimport (
    FAST_MATH, SAME_SIGN, Token, as_cast, as_float_op, as_float_predicate, as_foreign_instruction,
    as_integer_op, as_integer_predicate,
)
from gcnback._core.reader.types cimport (
    count_parts, flatten, integer_type, member_type, new_parts, read_type, spell, with_lanes,
    wrong_type,
)
from gcnback._core.reader.values cimport (
    read_cast, read_constant, read_element_pointer, read_flags, read_integer_op, read_typed,
    read_value,
)
from gcnback._core.support.bits cimport bit_length
from gcnback._core.support.errors cimport invalid, unsupported


cdef int read_instruction(Reader* r, Value* result) except -1 nogil:
    cdef Token word = r.token
    result.type = r.void_type
    if word == Token.GETELEMENTPTR:
        return read_element_pointer(r, result, False)
    elif word == Token.LOAD:
        return read_load(r, result)
    elif word == Token.STORE:
        return read_store(r)
    elif word == Token.ICMP or word == Token.FCMP:
        return read_comparison(r, result)
    elif word == Token.SELECT:
        return read_select(r, result)
    elif word in (Token.CALL, Token.TAIL, Token.MUSTTAIL, Token.NOTAIL):
        return read_call(r, result)
    elif word == Token.EXTRACTELEMENT:
        return read_extractelement(r, result)
    elif word == Token.INSERTELEMENT:
        return read_insertelement(r, result)
    elif word == Token.SHUFFLEVECTOR:
        return read_shufflevector(r, result)
    elif word == Token.EXTRACTVALUE:
        return read_extractvalue(r, result)
    elif word == Token.INSERTVALUE:
        return read_insertvalue(r, result)
    elif word == Token.FREEZE:
        return read_freeze(r, result)
    elif word == Token.ALLOCA:
        return read_alloca(r, result)
    elif word == Token.FENCE:
        return read_fence(r)
    elif word == Token.ATOMICRMW:
        return read_atomicrmw(r, result)
    elif word == Token.CMPXCHG:
        return read_cmpxchg(r, result)
    if as_integer_op(word) >= 0:
        return read_integer_op(r, result, False)
    if as_float_op(word) >= 0:
        return read_float_op(r, result)
    if as_cast(word) >= 0:
        return read_cast(r, result, False)
    if as_foreign_instruction(word) >= 0:
        unsupported(here(r), r.arena.format("'%s' is not supported", spelling(word)))
    return expected(r, "an instruction")


cdef inline int begin_result(Reader* r, Value* result, Type* type) except -1 nogil:
    result.type, result.parts = type, new_parts(r, type)
    return 0


cdef int read_next(Reader* r, const char* user, const Type* type, Value* value) except -1 nogil:
    """A comma, and an operand that must be of this type."""
    expect(r, Token.COMMA)
    read_typed(r, value)
    return 0 if value.type == type else wrong_type(r, user, spell(r, type), value.type)


# Arithmetic

cdef int read_float_op(Reader* r, Value* result) except -1 nogil:
    cdef Token word = r.token
    cdef Op op = <Op>as_float_op(word)
    cdef Value a
    cdef Node* args[2]
    cdef uint32_t i
    advance(r)
    cdef uint32_t flags = read_flags(r, FAST_MATH)
    read_typed(r, &a)
    if not is_float(a.type):
        wrong_type(r, spelling(word), "floats", a.type)
    cdef Node** b = a.parts
    if op != Op.FNEG:
        expect(r, Token.COMMA)
        b = read_value(r, a.type)
    flags |= accuracy_flag(r)
    begin_result(r, result, a.type)
    for i in range(a.type.parts):
        args[0], args[1] = a.parts[i], b[i]
        result.parts[i] = compute(r, op, a.type.scalar, 1 if op == Op.FNEG else 2, args, flags)
    return 0


cdef int read_comparison(Reader* r, Value* result) except -1 nogil:
    cdef bint on_floats = r.token == Token.FCMP
    cdef Value a
    cdef uint32_t i
    advance(r)
    cdef uint32_t flags = read_flags(r, FAST_MATH if on_floats else SAME_SIGN)
    cdef int predicate = as_float_predicate(r.token) if on_floats else as_integer_predicate(r.token)
    if predicate < 0:
        expected(r, "a predicate")
    advance(r)
    read_typed(r, &a)
    if on_floats and not is_float(a.type):
        wrong_type(r, "fcmp", "floats", a.type)
    if not (on_floats or is_integer(a.type) or is_pointer(a.type)):
        wrong_type(r, "icmp", "integers or pointers", a.type)
    expect(r, Token.COMMA)
    b = read_value(r, a.type)
    begin_result(r, result, with_lanes(r, integer_type(r, 1), lanes_of(a.type)))
    for i in range(a.type.parts):
        result.parts[i] = compare(r, a.type.scalar, predicate, a.parts[i], b[i], flags)
    return 0


cdef int read_select(Reader* r, Value* result) except -1 nogil:
    cdef Value condition, a, b
    cdef uint32_t i
    advance(r)
    read_flags(r, FAST_MATH)
    read_typed(r, &condition)
    expect(r, Token.COMMA)
    read_typed(r, &a)
    read_next(r, "select", a.type, &b)
    cdef uint64_t lanes = lanes_of(condition.type)
    if condition.type.scalar != r.integers[1] or lanes and lanes != lanes_of(a.type):
        wrong_type(r, "select", "an i1, or one for each element, as its condition", condition.type)
    begin_result(r, result, a.type)
    for i in range(a.type.parts):
        result.parts[i] = select(r.dag, condition.parts[i if lanes else 0], a.parts[i], b.parts[i])
    return 0


cdef int read_freeze(Reader* r, Value* result) except -1 nogil:
    cdef Value a
    cdef uint32_t i
    advance(r)
    read_typed(r, &a)
    begin_result(r, result, a.type)
    for i in range(a.type.parts):
        result.parts[i] = unary(r.dag, Op.FREEZE, a.parts[i])
    return 0


# Vectors

cdef int read_vector(Reader* r, Value* vector) except -1 nogil:
    cdef const char* user = spelling(r.token)
    advance(r)
    read_typed(r, vector)
    return 0 if vector.type.kind == Kind.VECTOR else wrong_type(r, user, "a vector", vector.type)


cdef Node* read_lane(Reader* r, const char* user) except NULL nogil:
    """In 32 bits: an index that needs more is out of range, and gives poison anyway."""
    cdef Value index
    expect(r, Token.COMMA)
    read_typed(r, &index)
    if index.type.kind != Kind.INTEGER:
        wrong_type(r, user, "an integer as its index", index.type)
    lane = index.parts[0]
    return lane if lane.op == Op.CONST else resize(r.dag, Op.ZEXT, 32, lane)


cdef inline Node* is_lane(Reader* r, Node* index, uint32_t lane) noexcept nogil:
    return icmp(r.dag, EQ, index, constant(r.dag, 32, lane))


cdef Node* pick(Reader* r, Node** elements, uint32_t count, Node* index) noexcept nogil:
    """A tree of selects: one test for each bit of the index, not for each element."""
    cdef uint32_t half = 1U << bit_length(count - 1) >> 1
    if count == 1:
        return elements[0]
    low, high = pick(r, elements, half, index), pick(r, elements + half, count - half, index)
    is_low = is_lane(r, binary(r.dag, Op.AND, index, constant(r.dag, 32, half)), 0)
    return select(r.dag, is_low, low, high)


cdef int read_extractelement(Reader* r, Value* result) except -1 nogil:
    cdef Value vector
    read_vector(r, &vector)
    index = read_lane(r, "extractelement")
    begin_result(r, result, vector.type.scalar)
    if index.op != Op.CONST:
        count_parts(r, vector.type.parts)
        result.parts[0] = pick(r, vector.parts, vector.type.parts, index)
    elif index.imm < vector.type.parts:
        result.parts[0] = vector.parts[index.imm]
    else:
        result.parts[0] = undef(r.dag, result.type.bits)
    return 0


cdef int read_insertelement(Reader* r, Value* result) except -1 nogil:
    cdef Value vector, element
    cdef uint32_t i
    read_vector(r, &vector)
    read_next(r, "insertelement", vector.type.scalar, &element)
    index = read_lane(r, "insertelement")
    begin_result(r, result, vector.type)
    for i in range(vector.type.parts):
        if index.op == Op.CONST:
            result.parts[i] = element.parts[0] if index.imm == i else vector.parts[i]
        else:
            result.parts[i] = select(r.dag, is_lane(r, index, i), element.parts[0], vector.parts[i])
    return 0


cdef int read_shufflevector(Reader* r, Value* result) except -1 nogil:
    cdef Value a, b
    cdef uint32_t i
    read_vector(r, &a)
    read_next(r, "shufflevector", a.type, &b)
    expect(r, Token.COMMA)
    cdef uint32_t position = here(r), count = a.type.parts
    mask_type = read_type(r)
    if mask_type.kind != Kind.VECTOR or mask_type.scalar != r.integers[32]:
        wrong_type(r, "shufflevector", "a vector of i32 as its mask", mask_type)
    mask = read_constant(r, mask_type)
    begin_result(r, result, with_lanes(r, a.type.scalar, mask_type.count))
    for i in range(mask_type.parts):
        lane = mask[i]
        if lane.op == Op.UNDEF:
            result.parts[i] = undef(r.dag, a.type.scalar.bits)
        elif lane.op == Op.CONST and lane.imm < 2 * count:
            result.parts[i] = a.parts[lane.imm] if lane.imm < count else b.parts[lane.imm - count]
        else:
            invalid(position, r.arena.format(
                "each element of this 'shufflevector' mask must be below %u", 2 * count
            ))
    return 0


# Structs and arrays

cdef int read_path(Reader* r, Type** type) except -1 nogil:
    """Follows the indices down from `type`, and returns the first part of what they reach."""
    cdef uint32_t part = 0, position
    cdef uint64_t index
    cdef Type* whole
    expect(r, Token.COMMA)
    while True:
        whole, position = type[0], here(r)
        index = read_count(r, 0xFFFFFFFFU, "an index")
        if not is_aggregate(whole) or index >= whole.count:
            invalid(position, r.arena.format(
                "%s has no member %u", spell(r, whole), <uint32_t>index
            ))
        type[0] = member_type(whole, index)
        part += whole.members[index].first_part if whole.kind == Kind.STRUCT else (
            index * whole.element.parts
        )
        if not accept(r, Token.COMMA):
            return part


cdef int read_extractvalue(Reader* r, Value* result) except -1 nogil:
    advance(r)
    read_typed(r, result)
    result.parts += read_path(r, &result.type)
    return flatten(r, result.type)


cdef int read_insertvalue(Reader* r, Value* result) except -1 nogil:
    cdef Value whole, member
    advance(r)
    read_typed(r, &whole)
    expect(r, Token.COMMA)
    read_typed(r, &member)
    cdef Type* place = whole.type
    cdef uint32_t part = read_path(r, &place)
    if place != member.type:
        wrong_type(r, "insertvalue", spell(r, place), member.type)
    begin_result(r, result, whole.type)
    memcpy(result.parts, whole.parts, whole.type.parts * sizeof(whole.parts[0]))
    memcpy(result.parts + part, member.parts, place.parts * sizeof(whole.parts[0]))
    return 0
