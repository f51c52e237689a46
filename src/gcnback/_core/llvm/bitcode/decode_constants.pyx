"""A constant names its parts by number, in any order. So its record is kept, and is built when a
body or an initializer uses it. The limit on nesting also ends a constant that contains itself.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.dag.node cimport INBOUNDS, Node
from gcnback._core.llvm.bitcode.bitstream cimport Cursor, Record, kept, next_record
from gcnback._core.llvm.bitcode.codes cimport ConstantCode, foreign_constant_of_code
from gcnback._core.llvm.bitcode.operations cimport (
    address_flags, coded_binary, coded_cast, coded_comparison, coded_unary, flag_if,
)
from gcnback._core.llvm.bitcode.state cimport (
    Constant, Decoder, constant_at, damaged, here, skip, skip_range, spend, take, take_optional,
    take_type, type_at, unknown_code, with_sign,
)
from gcnback._core.llvm.build.body.addresses cimport build_element_pointer
from gcnback._core.llvm.build.body.arithmetic cimport build_select
from gcnback._core.llvm.build.body.elements cimport (
    build_extractelement, build_insertelement, build_shufflevector,
)
from gcnback._core.llvm.build.constants cimport (
    check_constant, check_element, fill_blank, fill_element, fill_splat, global_address,
    number_constant, wide_constant,
)
from gcnback._core.llvm.build.state cimport (
    MAX_NESTING, Index, Kind, Symbol, Type, Value, is_aggregate, is_float, is_integer,
)
from gcnback._core.llvm.build.types cimport (
    check_sized, count_parts, integer_type, member_offset, member_type, new_value, too_deep,
)
from gcnback._core.llvm.build.variables cimport Variable, initialize_number, initialize_value
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport unsupported


cdef void list_constants(Decoder* d, Cursor block) noexcept nogil:
    cdef Record record
    cdef Constant constant
    memset(&constant, 0, sizeof(Constant))
    while next_record(&d.stream, &block, &record):
        if record.code == ConstantCode.SET_TYPE:
            constant.stated_type = <uint32_t>take(d, &record) + 1ULL
        else:
            constant.record = kept(&d.stream, record)
            d.values.push(d.arena, constant)


cdef void bind_constants(Decoder* d, uint32_t first) noexcept nogil:
    cdef uint32_t i
    for i in range(first, d.values.size):
        constant = &d.values[i]
        stated = constant.stated_type
        constant.type = type_at(d, stated - 1) if stated else integer_type(d.b, 32)
        constant.bits = number_bits(d, constant.record, constant.type)


cdef inline uint64_t number_bits(Decoder* d, Record record, const Type* type) noexcept nogil:
    """With the type of a vector, an integer or a float is a splat."""
    if record.code == ConstantCode.INTEGER_CONSTANT:
        check_form(d, is_integer(type) and type.scalar.bits <= 64)
        return with_sign(take(d, &record)) & ones(type.scalar.bits)
    if record.code == ConstantCode.FLOAT_CONSTANT:
        check_form(d, is_float(type))
        return take(d, &record) & ones(type.scalar.bits)
    return 0


cdef inline void check_form(Decoder* d, bint fits) noexcept nogil:
    if not fits:
        damaged(d, "a constant does not suit its type")


cdef inline void nest(Decoder* d) noexcept nogil:
    d.nesting += 1
    if d.nesting > MAX_NESTING:
        too_deep(d.b, here(d))


cdef inline bint is_data(const Constant* constant) noexcept nogil:
    return constant.record.code in (
        ConstantCode.DATA_CONSTANT, ConstantCode.STRING_CONSTANT, ConstantCode.C_STRING_CONSTANT
    )


cdef Type* data_element(Decoder* d, const Constant* data) noexcept nogil:
    """The operands of data are the bits of its elements, but for the zero that ends a C string."""
    type = data.type
    cdef uint64_t count = data.record.size + (data.record.code == ConstantCode.C_STRING_CONSTANT)
    check_form(d, type.kind in (Kind.ARRAY, Kind.VECTOR) and type.count == count)
    check_form(d, type.element.kind < Kind.POINTER and type.element.bits <= 64)
    spend(d, count)
    return type.element


cdef void check_aggregate(Decoder* d, const Constant* whole) noexcept nogil:
    type = whole.type
    check_form(d, is_aggregate(type) or type.kind == Kind.VECTOR)
    check_form(d, type.count == whole.record.size)
    spend(d, type.count)


# Values


cdef void build_listed_constant(Decoder* d, Constant* constant) noexcept nogil:
    """Each mention of a global in an initializer counts, so nothing is remembered there."""
    value = new_value(d.b, constant.type)
    cdef uint32_t code = constant.record.code
    if constant.symbol != NULL:
        value.parts[0] = global_address(d.b, constant.symbol, constant.type, here(d))
    elif code == ConstantCode.INTEGER_CONSTANT or code == ConstantCode.FLOAT_CONSTANT:
        fill_splat(value, number_constant(d.b, value.type.scalar, constant.bits))
    elif code == ConstantCode.WIDE_CONSTANT or is_zero(constant) and is_wide(value.type):
        fill_splat(value, build_wide(d, constant))
    elif is_zero(constant) or is_undefined(constant):
        fill_blank(d.b, value, is_zero(constant))
    else:
        nest(d)
        value = build_compound(d, constant, value)
        d.nesting -= 1
    constant.parts = value.parts
    if not d.b.in_initializer:
        constant.built_in = d.b.dag


cdef inline bint is_wide(const Type* type) noexcept nogil:
    return type.kind == Kind.INTEGER and type.bits > 64


cdef Node* build_wide(Decoder* d, const Constant* constant) noexcept nogil:
    """The record leaves out high words that are zero."""
    type = constant.type.scalar
    cdef uint32_t count = (type.bits + 63) // 64, i
    check_form(d, is_wide(type) and constant.record.size <= count)
    cdef uint64_t* words = d.arena.make[uint64_t](count)
    for i in range(constant.record.size):
        words[i] = with_sign(constant.record.operands[i])
    return wide_constant(d.b, type, words)


cdef Value build_compound(Decoder* d, const Constant* constant, Value value) noexcept nogil:
    cdef Record record = constant.record
    cdef uint32_t i
    if is_data(constant):
        element = data_element(d, constant)
        for i in range(value.type.count):
            value.parts[i] = number_constant(d.b, element, take_optional(d, &record))
    elif record.code == ConstantCode.AGGREGATE_CONSTANT:
        check_aggregate(d, constant)
        for i in range(value.type.count):
            member = take_constant(d, &record)
            check_element(d.b, value.type, i, member.type, here(d))
            fill_element(value, i, member)
    else:
        spend(d, record.size)
        value = build_expression(d, &record, constant.type)
        check_constant(d.b, value, constant.type, here(d))
    return value


cdef Value take_constant(Decoder* d, Record* record) noexcept nogil:
    return constant_value(d, take(d, record))


cdef uint64_t take_typed_number(Decoder* d, Record* record) noexcept nogil:
    type = take_type(d, record)
    number = take(d, record)
    check_form(d, constant_at(d, number).type == type)
    return number


cdef Index constant_index(Decoder* d, uint64_t number) noexcept nogil:
    constant = constant_at(d, number)
    if not is_number(constant) or constant.type.kind != Kind.INTEGER:
        return Index(constant_value(d, number), 0, here(d))
    count_parts(d.b, 1)
    return Index(Value(constant.type, NULL), constant.bits, here(d))


# Expressions


cdef inline bint is_element_pointer(uint32_t code) noexcept nogil:
    return code in (
        ConstantCode.GEP_CONSTANT, ConstantCode.RANGED_GEP_CONSTANT,
        ConstantCode.PLAIN_GEP_CONSTANT, ConstantCode.INBOUNDS_GEP_CONSTANT,
        ConstantCode.MARKED_GEP_CONSTANT,
    )


cdef Value build_expression(Decoder* d, Record* record, Type* type) noexcept nogil:
    cdef uint32_t code = record.code
    if is_element_pointer(code):
        return build_address(d, record)
    if code == ConstantCode.CAST_CONSTANT:
        opcode = take(d, record)
        return coded_cast(d, opcode, constant_value(d, take_typed_number(d, record)), type, 0)
    if code == ConstantCode.UNARY_CONSTANT:
        opcode = take(d, record)
        return coded_unary(d, opcode, take_constant(d, record), 0)
    if code == ConstantCode.BINARY_CONSTANT:
        opcode = take(d, record)
        x = take_constant(d, record)
        y = take_constant(d, record)
        return coded_binary(d, opcode, x, y, take_optional(d, record))
    if code == ConstantCode.COMPARE_CONSTANT:
        x = constant_value(d, take_typed_number(d, record))
        y = take_constant(d, record)
        return coded_comparison(d, take(d, record), x, y, 0)
    if code == ConstantCode.SELECT_CONSTANT:
        condition = take_constant(d, record)
        x = take_constant(d, record)
        return build_select(d.b, condition, x, take_constant(d, record), 0)
    return build_vector_expression(d, record)


cdef Value build_vector_expression(Decoder* d, Record* record) noexcept nogil:
    cdef uint32_t code = record.code
    if code in (ConstantCode.EXTRACT_CONSTANT, ConstantCode.RESIZING_SHUFFLE_CONSTANT):
        skip(d, record, 1)  # the type of the first operand
    elif code not in (ConstantCode.INSERT_CONSTANT, ConstantCode.SHUFFLE_CONSTANT):
        refuse_constant(d, code)
    x = take_constant(d, record)
    if code == ConstantCode.EXTRACT_CONSTANT:
        lane = constant_index(d, take_typed_number(d, record))
        return build_extractelement(d.b, x, &lane)
    y = take_constant(d, record)
    if code == ConstantCode.INSERT_CONSTANT:
        lane = constant_index(d, take_typed_number(d, record))
        return build_insertelement(d.b, x, y, &lane)
    return build_shufflevector(d.b, x, y, take_constant(d, record), here(d))


cdef void refuse_constant(Decoder* d, uint32_t code) noexcept nogil:
    if code == ConstantCode.ASSEMBLY_CONSTANT:
        damaged(d, "inline assembly is used as a value")
    if (word := foreign_constant_of_code(code)) != NULL:
        unsupported(here(d), d.arena.format("'%s' is not supported as a constant expression", word))
    unknown_code(d, "constant", code)


cdef uint32_t take_address_flags(Decoder* d, Record* record) noexcept nogil:
    """Before LLVM 19, the code of the record said most of this."""
    if record.code == ConstantCode.PLAIN_GEP_CONSTANT:
        return 0
    if record.code == ConstantCode.INBOUNDS_GEP_CONSTANT:
        return INBOUNDS
    flags = take(d, record)
    if record.code == ConstantCode.MARKED_GEP_CONSTANT:
        return flag_if(flags, 0, INBOUNDS)
    if record.code == ConstantCode.RANGED_GEP_CONSTANT:
        bits = take(d, record)
        skip_range(d, record, bits)
    return address_flags(flags)


cdef Value build_address(Decoder* d, Record* record) noexcept nogil:
    pointee = take_type(d, record)
    check_sized(d.b, pointee, here(d))
    flags = take_address_flags(d, record)
    base = constant_value(d, take_typed_number(d, record))
    cdef uint32_t first = d.indices.size
    while record.size:
        index = constant_index(d, take_typed_number(d, record))
        d.indices.push(d.arena, index)
    cdef uint32_t count = d.indices.size - first
    d.indices.size = first
    return build_element_pointer(d.b, pointee, base, d.indices.items + first, count, flags)


cdef Symbol* underlying_global(Decoder* d, uint64_t number) noexcept nogil:
    for _ in range(<int>MAX_NESTING):
        constant = constant_at(d, number)
        record = constant.record
        if record.code != ConstantCode.CAST_CONSTANT and not is_element_pointer(record.code):
            return constant.symbol
        spend(d, 1)
        skip(d, &record, 1)
        if is_element_pointer(record.code):
            take_address_flags(d, &record)
        number = take_typed_number(d, &record)
    too_deep(d.b, here(d))
    return NULL


# Initializers


cdef void decode_initializer(
    Decoder* d, Variable* variable, uint64_t number, Type* type, uint64_t offset
) noexcept nogil:
    """Aggregates are not flattened, so they may be of any length."""
    constant = constant_at(d, number)
    check_constant(d.b, Value(constant.type, NULL), type, here(d))
    if is_zero(constant) or is_undefined(constant):
        return
    if is_number(constant):
        initialize_number(variable, offset, type.bits, constant.bits)
    elif is_aggregate(type):
        initialize_aggregate(d, variable, constant, offset)
    else:
        initialize_value(d.b, variable, offset, constant_value(d, number))


cdef void initialize_aggregate(
    Decoder* d, Variable* variable, const Constant* whole, uint64_t offset
) noexcept nogil:
    cdef const uint64_t* operands = whole.record.operands
    cdef uint32_t i
    if is_data(whole):
        element = data_element(d, whole)
        for i in range(whole.record.size):
            initialize_number(variable, offset + i * element.size, element.bits, operands[i])
        return
    if whole.record.code != ConstantCode.AGGREGATE_CONSTANT:
        unsupported(here(d), "an initializer that computes an array or a struct is not supported")
    check_aggregate(d, whole)
    nest(d)
    for i in range(whole.record.size):
        at = offset + member_offset(whole.type, i)
        decode_initializer(d, variable, operands[i], member_type(whole.type, i), at)
    d.nesting -= 1
