"""A type comes after its parts, except that a named struct may be used above its definition."""
from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Cursor, Record, next_record
from gcnback._core.llvm.bitcode.codes cimport TypeCode, foreign_type_of_code
from gcnback._core.llvm.bitcode.state cimport (
    Decoder, coded_pointer_type, damaged, here, skip, take, take_optional, take_string,
    unknown_code,
)
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Member, Type
from gcnback._core.llvm.build.types cimport (
    array_type, check_sized, define_struct, function_type, named_struct, stated_integer_type,
    struct_type, target_type, vector_type,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported


cdef void decode_type_table(Decoder* d, Cursor block) noexcept nogil:
    cdef Record record
    cdef Name name = Name(NULL, 0, 0)
    cdef uint32_t defined = d.types.size
    while next_record(&d.stream, &block, &record):
        if record.code == TypeCode.TYPE_COUNT:
            count = take(d, &record)
            if d.types.size or count > (block.end - block.bit) // block.width:
                damaged(d, "the number of types is wrong")
            d.types.resize(d.arena, count)
        elif record.code == TypeCode.STRUCT_NAME:
            name = take_string(d, &record, record.size)
        else:
            define_type(d, defined, &record, name)
            defined += 1
            name = Name(NULL, 0, defined)
    if defined != d.types.size:
        damaged(d, "the number of types is wrong")


cdef Type* part_at(Decoder* d, uint64_t number) noexcept nogil:
    """One that is not defined yet is taken for a named struct."""
    if number >= d.types.size:
        damaged(d, "a type is not defined")
    if d.types[number] == NULL:
        d.types[number] = named_struct(d.b, d.arena.make[Name](), here(d))
    return d.types[number]


cdef Type* take_sized(Decoder* d, Record* record) noexcept nogil:
    type = part_at(d, take(d, record))
    check_sized(d.b, type, here(d))
    return type


cdef void define_type(Decoder* d, uint32_t number, Record* record, Name name) noexcept nogil:
    cdef Type* body = NULL
    if record.code == TypeCode.NAMED_STRUCT_TYPE or record.code == TypeCode.OPAQUE_TYPE:
        type = part_at(d, number)
        (<Name*>type.name)[0] = name
        if record.code == TypeCode.NAMED_STRUCT_TYPE:
            body = decode_struct(d, record)
        define_struct(type, body)
        return
    if record.code == TypeCode.TARGET_TYPE:
        type = target_type(d.b, &name, here(d))
    else:
        type = decode_type(d, record)
    if number >= d.types.size or d.types[number] != NULL:
        damaged(d, "a type is used above its definition, or is one too many")
    d.types[number] = type


cdef Type* decode_type(Decoder* d, Record* record) noexcept nogil:
    b, code = d.b, record.code
    if code == TypeCode.INTEGER_TYPE:
        return stated_integer_type(b, take(d, record), here(d))
    elif code == TypeCode.POINTER_TYPE:
        return coded_pointer_type(d, take(d, record))
    elif code == TypeCode.TYPED_POINTER_TYPE:
        skip(d, record, 1)
        return coded_pointer_type(d, take_optional(d, record))
    elif code == TypeCode.ARRAY_TYPE:
        count = take(d, record)
        return array_type(b, count, take_sized(d, record))
    elif code == TypeCode.VECTOR_TYPE:
        return decode_vector(d, record)
    elif code == TypeCode.STRUCT_TYPE:
        return decode_struct(d, record)
    elif code == TypeCode.FUNCTION_TYPE:
        return decode_function_type(d, record)
    return basic_type(d, code)


cdef Type* basic_type(Decoder* d, uint32_t code) noexcept nogil:
    if code == TypeCode.HALF_TYPE:
        return d.b.half
    elif code == TypeCode.BFLOAT_TYPE:
        return d.b.bfloat
    elif code == TypeCode.FLOAT_TYPE:
        return d.b.f32
    elif code == TypeCode.DOUBLE_TYPE:
        return d.b.f64
    elif code == TypeCode.VOID_TYPE:
        return d.b.void_type
    elif code == TypeCode.LABEL_TYPE:
        return d.b.label_type
    elif code == TypeCode.METADATA_TYPE:
        return d.b.metadata_type
    elif code == TypeCode.TOKEN_TYPE:
        return d.b.token_type
    if (word := foreign_type_of_code(code)) != NULL:
        unsupported(here(d), d.arena.format("'%s' types are not supported", word))
    unknown_code(d, "type", code)
    return NULL


cdef Type* decode_vector(Decoder* d, Record* record) noexcept nogil:
    count = take(d, record)
    element = take_sized(d, record)
    if take_optional(d, record):
        unsupported(here(d), "'vscale' types are not supported")
    if count > UINT32_MAX:
        damaged(d, "a vector is too long")
    return vector_type(d.b, count, element, here(d))


cdef Type* decode_struct(Decoder* d, Record* record) noexcept nogil:
    cdef Vec[Member]* members = d.arena.make[Vec[Member]]()
    cdef bint is_packed = take(d, record) != 0
    members.reserve(d.arena, record.size)
    while record.size:
        members.push(d.arena, Member(take_sized(d, record), 0, 0))
    return struct_type(d.b, members, is_packed)


cdef Type* decode_function_type(Decoder* d, Record* record) noexcept nogil:
    cdef Vec[Member]* parameters = d.arena.make[Vec[Member]]()
    cdef bint is_variadic = take(d, record) != 0
    result = part_at(d, take(d, record))
    parameters.reserve(d.arena, record.size)
    while record.size:
        parameters.push(d.arena, Member(part_at(d, take(d, record)), 0, 0))
    return function_type(d.b, result, parameters, is_variadic, here(d))
