from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant, make2, resize
from gcnback._core.dag.node cimport INBOUNDS, NSW, NUW, Node, Op
from gcnback._core.llvm.build.body.elements cimport lane_of, variable_of
from gcnback._core.llvm.build.body.memory cimport fat_offset, with_fat_offset
from gcnback._core.llvm.build.body.spaces cimport as_flat
from gcnback._core.llvm.build.state cimport (
    Builder, Index, Kind, Type, Value, is_integer, is_pointer, is_scalar, lanes_of,
)
from gcnback._core.llvm.build.types cimport (
    count_parts, lay_out, new_value, pointer_type, spell, with_lanes, wrong_type,
)
from gcnback._core.llvm.build.vocabulary cimport NO_SIGNED_WRAP
from gcnback._core.support.bits cimport is_power_of_two, signed_value, trailing_zeros
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space


cdef inline void make_flat(Builder* b, Value* pointer) noexcept nogil:
    if pointer.type.passes_for_flat:
        pointer.parts = as_flat(b, pointer.type, pointer.parts)
        pointer.type = pointer_type(b, Space.FLAT)


cdef Value build_element_pointer(
    Builder* b, Type* pointee, Value base, Index* indices, uint32_t count, uint32_t flags
) noexcept nogil:
    cdef uint32_t lane, i
    if base.type.bits < 64 and not flags & INBOUNDS:
        make_flat(b, &base)  # It may leave its space.
    if not is_pointer(base.type):
        wrong_type(b, "getelementptr", "a pointer", base.type)
    type = base.type
    for i in range(count):
        index = indices[i].value.type
        if not is_integer(index):
            wrong_type(b, "getelementptr", "integers as indices", index)
        if lanes_of(index):
            if lanes_of(type) not in (0, index.count):
                wrong_type(b, "getelementptr", "vectors of one length", index)
            make_flat(b, &base)
            type = with_lanes(b, base.type.scalar, index.count)
    if count:
        lay_out(b, pointee)
    result = new_value(b, type)
    cdef bint is_fat = base.type.scalar.space == Space.BUFFER_FAT  # Only its offset moves.
    for lane in range(type.parts):
        pointer = lane_of(&base, lane)
        moved = fat_offset(b, pointer) if is_fat else pointer
        moved = element_pointer(b, pointee, moved, indices, count, lane, flags)
        if is_fat:
            moved = with_fat_offset(b, pointer, moved)
        result.parts[lane] = moved
    return result


cdef Node* scaled(Builder* b, Node* index, uint64_t stride, uint32_t flags) noexcept nogil:
    cdef uint32_t wraps = flags & NUW | (NSW if flags & (<int>NO_SIGNED_WRAP | INBOUNDS) else 0)
    if is_power_of_two(stride) and trailing_zeros(stride) < index.bits:
        amount = constant(b.dag, 32, trailing_zeros(stride))
        return make2(b.dag, Op.SHL, index.bits, index, amount, 0, wraps)
    return make2(b.dag, Op.MUL, index.bits, index, constant(b.dag, index.bits, stride), 0, wraps)


cdef Node* element_pointer(
    Builder* b, Type* type, Node* pointer, Index* indices, uint32_t count, uint32_t lane,
    uint32_t flags,
) noexcept nogil:
    """Adds the variable indices in their order, and then all constant ones at once."""
    cdef uint32_t bits = pointer.bits, promises = flags & (INBOUNDS | NUW), i
    cdef uint64_t offset = 0
    cdef Index* operand
    if bits > 64:
        unsupported(b.dag.position, "'getelementptr' on this buffer pointer is not supported")
    count_parts(b, count)
    for i in range(count):
        operand = &indices[i]
        index = variable_of(operand, lane)
        if i > 0 and type.kind == Kind.STRUCT:
            check_member_index(b, type, operand)
            offset += type.members[operand.literal].offset
            type = type.members[operand.literal].type
            continue
        if i > 0:
            if is_scalar(type):
                invalid(operand.position, b.arena.format("%s has no elements", spell(b, type)))
            type = type.element
            lay_out(b, type)
        if index == NULL:
            offset += <uint64_t>signed_value(operand.literal, operand.value.type.scalar.bits) * (
                type.size
            )
        elif type.size:
            if offset and not flags & NUW:
                promises = 0  # without the constant before it, this sum may leave the object
            index = scaled(b, resize(b.dag, Op.SEXT, bits, index), type.size, flags)
            pointer = make2(b.dag, Op.PTR_ADD, bits, pointer, index, 0, promises)
    if offset == 0:
        return pointer
    return make2(b.dag, Op.PTR_ADD, bits, pointer, constant(b.dag, bits, offset), 0, promises)


cdef void check_member_index(Builder* b, const Type* type, Index* index) noexcept nogil:
    if (
        variable_of(index, 0) != NULL or index.value.type.scalar.bits != 32
        or index.literal >= type.count or not is_splat(&index.value)
    ):
        invalid(index.position, b.arena.format(
            "an index into %s must be a constant i32 below %u", spell(b, type), <uint32_t>type.count
        ))


cdef bint is_splat(const Value* value) noexcept nogil:
    cdef uint32_t i
    for i in range(1, value.type.parts):
        if value.parts[i] != value.parts[0]:
            return False
    return True
