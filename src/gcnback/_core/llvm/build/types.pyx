from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.llvm.build.names cimport Name, hashed, is_named
from gcnback._core.llvm.build.state cimport (
    MAX_INTEGER_BITS, MAX_MODULE_PARTS, MAX_NESTING, MAX_PARTS, Builder, Kind, Member, Parameter,
    Type, TypeEntry, is_aggregate, is_scalar, shown,
)
from gcnback._core.llvm.build.symbol_table cimport entry_for
from gcnback._core.support.arena cimport Text, Vec
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    MAX_SIZE_BITS = 48
    LONGEST_SPELLING = 200
    DESCRIPTOR_BITS = 128
    STRIDED_BUFFER_SPACE = 9  # Its pointers have an index and an offset.
    LLVM_INTEGER_BITS = 1 << 23


cdef Type* new_type(Builder* b, Kind kind, uint32_t bits) noexcept nogil:
    cdef Type* type = b.arena.make[Type]()
    type.kind, type.bits, type.scalar = kind, bits, type
    return type


cdef void make_basic_types(Builder* b) noexcept nogil:
    b.half = new_type(b, Kind.FLOAT, 16)
    b.bfloat = new_type(b, Kind.BFLOAT, 16)
    b.f32 = new_type(b, Kind.FLOAT, 32)
    b.f64 = new_type(b, Kind.FLOAT, 64)
    b.void_type = new_type(b, Kind.VOID, 0)
    b.label_type = new_type(b, Kind.LABEL, 0)
    b.metadata_type = new_type(b, Kind.METADATA, 0)
    b.token_type = new_type(b, Kind.STRUCT, 0)


cdef Type* intern(Builder* b, Kind kind, uint64_t* key, uint32_t words) noexcept nogil:
    """Gives the one type with this key, whose first word is left for the kind."""
    cdef char* kept
    key[0] = kind
    cdef Name name = hashed(<const char*>key, 8 * words)
    entry = <TypeEntry*>entry_for(b.arena, &b.derived_types, &name, sizeof(TypeEntry))
    if entry.type == NULL:
        kept = b.arena.make[char](name.length)
        memcpy(kept, key, name.length)
        entry.name.text, entry.type = kept, new_type(b, kind, 0)
    return entry.type


cdef Type* derived_type(Builder* b, Kind kind, uint64_t count, Type* element) noexcept nogil:
    cdef uint64_t key[3]
    key[1], key[2] = count, <size_t>element
    type = intern(b, kind, key, 3)
    type.count, type.element = count, element
    return type


cdef Type* integer_type(Builder* b, uint32_t bits) noexcept nogil:
    if bits > 64:
        type = derived_type(b, Kind.INTEGER, bits, NULL)
        type.bits = bits
        return type
    if b.integers[bits] == NULL:
        b.integers[bits] = new_type(b, Kind.INTEGER, bits)
    return b.integers[bits]


cdef Type* stated_integer_type(Builder* b, uint64_t bits, uint32_t position) noexcept nogil:
    if not 0 < bits <= LLVM_INTEGER_BITS:
        invalid(
            position, b.arena.format("expected a type, found 'i%llu'", <unsigned long long>bits)
        )
    if bits > MAX_INTEGER_BITS:
        unsupported(position, b.arena.format(
            "i%u is wider than the limit of %d bits", <uint32_t>bits, <int>MAX_INTEGER_BITS
        ))
    return integer_type(b, bits)


cdef uint32_t pointer_bits(uint32_t space) noexcept nogil:
    if space in (Space.REGION, Space.LDS, Space.PRIVATE, Space.CONSTANT32):
        return 32
    if space == Space.BUFFER_RESOURCE:
        return DESCRIPTOR_BITS
    if space == Space.BUFFER_FAT:
        return DESCRIPTOR_BITS + 32  # It has an offset too.
    return DESCRIPTOR_BITS + 64 if space == STRIDED_BUFFER_SPACE else 64


cdef Type* pointer_type(Builder* b, uint32_t space) noexcept nogil:
    if space < 10 and b.pointers[space] != NULL:
        return b.pointers[space]
    cdef Kind kind = Kind.POINTER
    type = derived_type(b, kind, space, NULL) if space >= 10 else new_type(b, kind, 0)
    type.bits, type.space = pointer_bits(space), space
    if space < 10:
        b.pointers[space] = type
    return type


cdef Type* with_lanes(Builder* b, Type* scalar, uint64_t lanes) noexcept nogil:
    if lanes == 0:
        return scalar
    if scalar.last_vector == NULL or scalar.last_vector.count != lanes:
        scalar.last_vector = derived_type(b, Kind.VECTOR, lanes, scalar)
        scalar.last_vector.scalar = scalar
    return scalar.last_vector


cdef Type* vector_type(Builder* b, uint32_t count, Type* element, uint32_t position) noexcept nogil:
    if count == 0 or not is_scalar(element):
        invalid(position, b.arena.format(
            "a vector holds one or more scalars, not %u x %s", count, spell(b, element)
        ))
    return with_lanes(b, element, count)


cdef Type* array_type(Builder* b, uint64_t count, Type* element) noexcept nogil:
    return derived_type(b, Kind.ARRAY, count, element)


cdef Type* compound_type(
    Builder* b, Kind kind, Type* result, Vec[Member]* members, bint variant
) noexcept nogil:
    """`variant` tells apart two types with the same members."""
    cdef uint64_t* key = b.arena.make[uint64_t](3 + members.size)
    cdef uint32_t i
    key[1], key[2] = <size_t>result, variant
    for i in range(members.size):
        key[3 + i] = <size_t>members.items[i].type
    type = intern(b, kind, key, 3 + members.size)
    if type.members == NULL:
        type.element, type.members, type.count = result, members.items, members.size
    return type


cdef Type* struct_type(Builder* b, Vec[Member]* members, bint is_packed) noexcept nogil:
    type = compound_type(b, Kind.STRUCT, NULL, members, is_packed)
    type.is_packed = is_packed
    return type


cdef Type* function_type(
    Builder* b, Type* result, Vec[Member]* parameters, bint is_variadic, uint32_t position
) noexcept nogil:
    if result.kind == Kind.FUNCTION:
        invalid(position, "a function cannot return a function")
    type = compound_type(b, Kind.FUNCTION, result, parameters, is_variadic)
    type.is_variadic = is_variadic
    return type


cdef Type* prototype(
    Builder* b, Type* result, Vec[Parameter]* parameters, bint is_variadic
) noexcept nogil:
    cdef Type* type = new_type(b, Kind.FUNCTION, 0)
    cdef uint32_t i
    type.element, type.is_variadic, type.count = result, is_variadic, parameters.size
    type.members = b.arena.make[Member](type.count)
    for i in range(parameters.size):
        type.members[i].type = parameters.items[i].type
    return type


cdef Type* pair_type(Builder* b, Type* first, Type* second) noexcept nogil:
    cdef Vec[Member]* members = b.arena.make[Vec[Member]]()
    members.push(b.arena, Member(first, 0, 0))
    members.push(b.arena, Member(second, 0, 0))
    return struct_type(b, members, False)


cdef Type* named_struct(Builder* b, const Name* name, uint32_t position) noexcept nogil:
    type = new_type(b, Kind.STRUCT, 0)
    type.name, type.is_opaque, type.awaited_at = name, True, position
    return type


cdef void define_struct(Type* named, const Type* body) noexcept nogil:
    named.is_opaque, named.awaited_at = body == NULL, 0
    if body != NULL:
        named.members, named.count, named.is_packed = body.members, body.count, body.is_packed


cdef Type* target_type(Builder* b, const Name* name, uint32_t position) noexcept nogil:
    """It is a struct here, of the size that LLVM gives it."""
    if not is_named(name, "amdgcn.named.barrier"):
        unsupported(position, "'target' types are not supported")
    cdef Name* kept = b.arena.make[Name]()
    if b.barrier_type == NULL:
        kept[0] = name[0]
        b.barrier_type = named_struct(b, kept, position)
        half = integer_type(b, 8 * NAMED_BARRIER_BYTES // 2)
        define_struct(b.barrier_type, pair_type(b, half, half))
    return b.barrier_type


# Layout


cdef uint32_t power_of_two_above(uint64_t bytes) noexcept nogil:
    return 1U << min(bit_length(bytes - 1), 30U)


cdef void lay_out(Builder* b, Type* type) noexcept nogil:
    if not type.alignment:
        lay_out_within(b, type, 0)


cdef void lay_out_within(Builder* b, Type* type, uint32_t depth) noexcept nogil:
    if type.alignment:
        return
    if type.awaited_at:
        undefined_type(b, type.name, type.awaited_at)
    if type.is_opaque or type.kind >= Kind.FUNCTION:
        has_no_size(b, type, b.dag.position)
    if type.depth:
        invalid(b.dag.position, b.arena.format("the type %s contains itself", spell(b, type)))
    if depth > MAX_NESTING:
        too_deep(b, b.dag.position)
    type.depth = 1
    if type.kind == Kind.STRUCT:
        lay_out_struct(b, type, depth)
    elif type.kind == Kind.ARRAY:
        lay_out_array(b, type, depth)
    else:
        lay_out_plain(type)
    if type.depth > MAX_NESTING + 1:
        too_deep(b, b.dag.position)


cdef void lay_out_plain(Type* type) noexcept nogil:
    cdef uint64_t count = type.count if type.kind == Kind.VECTOR else 1
    cdef uint64_t bytes = (count * type.scalar.bits + 7) // 8
    type.alignment = power_of_two_above(bytes)
    if type.kind == Kind.INTEGER:
        type.alignment = min(type.alignment, 8U)
    type.size = align_up(bytes, type.alignment)
    type.parts = min(count, <uint64_t>MAX_PARTS + 1)


cdef void too_large(Builder* b, const Type* type) noexcept nogil:
    unsupported(b.dag.position, b.arena.format(
        "the type %s is larger than the limit of 2**%d bytes", spell(b, type), <int>MAX_SIZE_BITS
    ))


cdef void lay_out_array(Builder* b, Type* type, uint32_t depth) noexcept nogil:
    cdef Type* element = type.element
    lay_out_within(b, element, depth + 1)
    if element.size and type.count > (1ULL << MAX_SIZE_BITS) // element.size:
        too_large(b, type)
    type.size, type.depth = type.count * element.size, element.depth + 1
    type.parts = min(type.count * element.parts, <uint64_t>MAX_PARTS + 1)
    type.alignment = element.alignment


cdef void lay_out_struct(Builder* b, Type* type, uint32_t depth) noexcept nogil:
    cdef uint32_t alignment = 1, i
    cdef Member* member
    for i in range(type.count):
        member = &type.members[i]
        lay_out_within(b, member.type, depth + 1)
        if not type.is_packed:
            type.size = align_up(type.size, member.type.alignment)
            alignment = max(alignment, member.type.alignment)
        member.offset, member.first_part = type.size, type.parts
        type.size += member.type.size
        type.parts = min(type.parts + member.type.parts, <uint32_t>MAX_PARTS + 1)
        type.depth = max(type.depth, member.type.depth + 1)
        if type.size > 1ULL << MAX_SIZE_BITS:
            too_large(b, type)
    type.size, type.alignment = align_up(type.size, alignment), alignment


cdef uint32_t list_fields(
    Builder* b, Type* whole, Type* type, uint64_t offset, uint32_t part
) noexcept nogil:
    """Returns the part that follows."""
    cdef uint64_t i
    if not is_aggregate(type):
        whole.fields.push(b.arena, Member(type, offset, part))
        for i in range(type.parts):
            whole.widths[part + i] = type.scalar.bits
        return part + type.parts
    for i in range(type.count if type.parts else 0):
        part = list_fields(b, whole, member_type(type, i), offset + member_offset(type, i), part)
    return part


cdef void flatten(Builder* b, Type* type) noexcept nogil:
    if type.widths != NULL:
        return
    if type.kind >= Kind.FUNCTION:
        invalid(b.dag.position, b.arena.format("no value can be of type %s", spell(b, type)))
    lay_out(b, type)
    if type.parts > MAX_PARTS:
        unsupported(b.dag.position, b.arena.format(
            "a value of type %s has more than the limit of %d elements",
            spell(b, type), <int>MAX_PARTS,
        ))
    count_parts(b, type.parts)
    type.widths = b.arena.make[uint32_t](type.parts)
    type.fields.reserve(b.arena, 1)
    list_fields(b, type, type, 0, 0)


# Messages


cdef void too_deep(Builder* b, uint32_t position) noexcept nogil:
    unsupported(position, b.arena.format(
        "types and constants may be nested at most %d deep", <int>MAX_NESTING
    ))


cdef void undefined_type(Builder* b, const Name* name, uint32_t position) noexcept nogil:
    invalid(position, b.arena.format("the type '%%%s' is not defined", shown(b, name)))


cdef void has_no_size(Builder* b, const Type* type, uint32_t position) noexcept nogil:
    invalid(position, b.arena.format("the type %s has no size", spell(b, type)))


cdef void too_many_parts(Builder* b) noexcept nogil:
    unsupported(b.dag.position, b.arena.format(
        "the module computes more than the limit of %d scalars", <int>MAX_MODULE_PARTS
    ))


cdef void wrong_type(
    Builder* b, const char* who, const char* what, const Type* type
) noexcept nogil:
    invalid(b.dag.position, b.arena.format(
        "'%s' needs %s, not %s", who, what, spell(b, type)
    ))


cdef const char* spell(Builder* b, const Type* type) noexcept nogil:
    cdef Text* out = b.arena.make[Text]()
    put_type(b, out, type)
    out.resize(b.arena, out.size + 1)
    return out.items


cdef void put_members(Builder* b, Text* out, const Type* type) noexcept nogil:
    cdef uint64_t i
    for i in range(type.count):
        if i:
            out.put(b.arena, ", ")
        put_type(b, out, type.members[i].type)
        if out.size > LONGEST_SPELLING:
            return


cdef void put_type(Builder* b, Text* out, const Type* type) noexcept nogil:
    cdef const char* ends
    if out.size > LONGEST_SPELLING:
        out.put(b.arena, "...")
    elif type.kind == Kind.INTEGER:
        out.format(b.arena, "i%u", type.bits)
    elif type.kind == Kind.POINTER and type.space:
        out.format(b.arena, "ptr addrspace(%u)", type.space)
    elif type == b.token_type:
        out.put(b.arena, "token")
    elif type.name != NULL:
        out.format(b.arena, "%%%s", shown(b, type.name))
    elif type.kind == Kind.VECTOR or type.kind == Kind.ARRAY:
        ends = "<>[]"
        ends += 2 * (type.kind == Kind.ARRAY)
        out.format(b.arena, "%c%llu x ", ends[0], <unsigned long long>type.count)
        put_type(b, out, type.element)
        out.put(b.arena, ends + 1, 1)
    elif type.kind == Kind.STRUCT:
        out.put(b.arena, b"<{ " if type.is_packed else b"{ ")
        put_members(b, out, type)
        out.put(b.arena, b" }>" if type.is_packed else b" }")
    elif type.kind == Kind.FUNCTION:
        put_type(b, out, type.element)
        out.put(b.arena, " (")
        put_members(b, out, type)
        out.put(b.arena, b", ...)" if type.is_variadic else b")")
    else:
        out.put(b.arena, keyword_of(b, type))


cdef const char* keyword_of(Builder* b, const Type* type) noexcept nogil:
    if type.kind == Kind.FLOAT:
        return b"half" if type == b.half else b"float" if type == b.f32 else b"double"
    if type.kind == Kind.BFLOAT:
        return "bfloat"
    if type.kind == Kind.POINTER:
        return "ptr"
    if type.kind == Kind.VOID:
        return "void"
    return b"label" if type.kind == Kind.LABEL else b"metadata"
