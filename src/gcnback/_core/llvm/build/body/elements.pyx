"""A value is a list of scalars, so with constant indices these instructions make no nodes."""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport (
    constant, extract, icmp, make, resize, select, select_by_index, undef,
)
from gcnback._core.dag.immediates cimport (
    FEWEST_INDEXED_ELEMENTS, MOST_INDEXED_DWORDS, element_spacing,
)
from gcnback._core.dag.node cimport EQ, Node, Op
from gcnback._core.llvm.build.state cimport Builder, Index, Kind, Member, Type, Value, is_aggregate
from gcnback._core.llvm.build.types cimport (
    count_parts, flatten, member_part, member_type, new_value, spell, with_lanes, wrong_type,
)
from gcnback._core.support.errors cimport invalid


# Vectors


cdef inline void check_vector(Builder* b, const char* user, Value vector) noexcept nogil:
    if vector.type.kind != Kind.VECTOR:
        wrong_type(b, user, "a vector", vector.type)


cdef inline Node* variable_lane(Builder* b, const char* user, Index* lane) noexcept nogil:
    """It has 32 bits: an index that needs more is out of range, and gives poison anyway."""
    if lane.value.type.kind != Kind.INTEGER:
        wrong_type(b, user, "an integer as its index", lane.value.type)
    n = variable_of(lane, 0)
    return n if n == NULL else resize(b.dag, Op.ZEXT, 32, n)


cdef inline Node* is_lane(Builder* b, Node* index, uint32_t lane) noexcept nogil:
    return icmp(b.dag, EQ, index, constant(b.dag, 32, lane))


cdef bint is_indexed_whole(const Type* vector) noexcept nogil:
    """Pointers stay apart, because their address spaces can be inferred through selects."""
    cdef uint32_t bits = vector.scalar.bits
    if bits % 32 or vector.scalar.kind == Kind.POINTER:
        return False
    return FEWEST_INDEXED_ELEMENTS <= vector.parts <= 32 * MOST_INDEXED_DWORDS // bits


cdef Node* access_by_index(Builder* b, Value vector, Node* index, Node* element) noexcept nogil:
    """Gives the vector with this element at the index, or for NULL the element that is there."""
    cdef uint32_t bits = vector.type.scalar.bits, count = vector.type.parts
    cdef Node* operands[3]
    operands[0] = make(b.dag, Op.CONCAT, bits * count, count, vector.parts, 0, 0)
    operands[1], operands[2] = index, element
    spacing = element_spacing(0, bits // 32)
    if element == NULL:
        return make(b.dag, Op.INDEX_READ, bits, 2, operands, spacing, 0)
    return make(b.dag, Op.INDEX_WRITE, bits * count, 3, operands, spacing, 0)


cdef Value build_extractelement(Builder* b, Value vector, Index* lane) noexcept nogil:
    check_vector(b, "extractelement", vector)
    index = variable_lane(b, "extractelement", lane)
    result = new_value(b, vector.type.scalar)
    if index != NULL and is_indexed_whole(vector.type):
        count_parts(b, vector.type.parts)
        result.parts[0] = access_by_index(b, vector, index, NULL)
    elif index != NULL:
        count_parts(b, vector.type.parts)
        result.parts[0] = select_by_index(b.dag, vector.parts, vector.type.parts, index)
    elif lane.literal < vector.type.parts:
        result.parts[0] = vector.parts[lane.literal]
    else:
        result.parts[0] = undef(b.dag, result.type.bits)
    return result


cdef Value build_insertelement(Builder* b, Value vector, Value element, Index* lane) noexcept nogil:
    cdef uint32_t i
    check_vector(b, "insertelement", vector)
    if element.type != vector.type.scalar:
        wrong_type(b, "insertelement", spell(b, vector.type.scalar), element.type)
    index = variable_lane(b, "insertelement", lane)
    result = new_value(b, vector.type)
    if index != NULL and is_indexed_whole(vector.type):
        whole = access_by_index(b, vector, index, element.parts[0])
        for i in range(vector.type.parts):
            result.parts[i] = extract(b.dag, whole, i * element.type.bits, element.type.bits)
        return result
    if index != NULL:
        for i in range(vector.type.parts):
            result.parts[i] = select(b.dag, is_lane(b, index, i), element.parts[0], vector.parts[i])
        return result
    memcpy(result.parts, vector.parts, vector.type.parts * sizeof(vector.parts[0]))
    if lane.literal < vector.type.parts:
        result.parts[lane.literal] = element.parts[0]
    return result


cdef Value build_shufflevector(
    Builder* b, Value x, Value y, Value mask, uint32_t mask_position
) noexcept nogil:
    cdef uint32_t count = x.type.parts, i
    check_vector(b, "shufflevector", x)
    if y.type != x.type:
        wrong_type(b, "shufflevector", spell(b, x.type), y.type)
    if mask.type.kind != Kind.VECTOR or mask.type.scalar != b.integers[32]:
        wrong_type(b, "shufflevector", "a vector of i32 as its mask", mask.type)
    result = new_value(b, with_lanes(b, x.type.scalar, mask.type.count))
    for i in range(mask.type.parts):
        lane = mask.parts[i]
        if lane.op == Op.UNDEF:
            result.parts[i] = undef(b.dag, x.type.scalar.bits)
        elif lane.op == Op.CONST and lane.imm < 2 * count:
            result.parts[i] = x.parts[lane.imm] if lane.imm < count else y.parts[lane.imm - count]
        else:
            invalid(mask_position, b.arena.format(
                "each element of this 'shufflevector' mask must be below %u", 2 * count
            ))
    return result


# Structs and arrays


cdef Member follow_path(Builder* b, Type* type, const Index* path, uint32_t count) noexcept nogil:
    cdef uint32_t part = 0, i
    for i in range(count):
        if not is_aggregate(type) or path[i].literal >= type.count:
            invalid(path[i].position, b.arena.format(
                "%s has no member %u", spell(b, type), <uint32_t>path[i].literal
            ))
        part += member_part(type, path[i].literal)
        type = member_type(type, path[i].literal)
    return Member(type, 0, part)


cdef Value build_extractvalue(
    Builder* b, Value whole, const Index* path, uint32_t count
) noexcept nogil:
    member = follow_path(b, whole.type, path, count)
    flatten(b, member.type)
    return Value(member.type, whole.parts + member.first_part)


cdef Value build_insertvalue(
    Builder* b, Value whole, Value value, const Index* path, uint32_t count
) noexcept nogil:
    member = follow_path(b, whole.type, path, count)
    if member.type != value.type:
        wrong_type(b, "insertvalue", spell(b, member.type), value.type)
    result = new_value(b, whole.type)
    memcpy(result.parts, whole.parts, whole.type.parts * sizeof(whole.parts[0]))
    memcpy(result.parts + member.first_part, value.parts, value.type.parts * sizeof(whole.parts[0]))
    return result
