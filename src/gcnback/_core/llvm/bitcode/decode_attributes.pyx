"""A group is decoded when it is first used. The builder checks the attributes of a value against
its type, so such a group is decoded again whenever the type is not that of its last use.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset, strlen

from gcnback._core.llvm.bitcode.bitstream cimport Cursor, Record, kept, next_record
from gcnback._core.llvm.bitcode.codes cimport attribute_of_code, denormal_mode_of_code
from gcnback._core.llvm.bitcode.state cimport (
    AttributeGroup, Decoder, coded_alignment, damaged, here, skip, skip_range, spend, take,
    take_string, take_type, unknown_code, with_sign,
)
from gcnback._core.llvm.build.abi.float_modes cimport denormal_mode
from gcnback._core.llvm.build.attributes cimport (
    Claims, add_function_attribute, add_string_attribute, add_value_attribute, add_value_string,
)
from gcnback._core.llvm.build.body.promises cimport limit_of_range
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Attributes, Denormals, Parameter, Type
from gcnback._core.llvm.build.types cimport check_sized
from gcnback._core.llvm.build.vocabulary cimport Attribute, Key, key_named
from gcnback._core.support.bits cimport bit_length, is_power_of_two, ones

cdef enum Form:
    BARE_FORM = 0, NUMBER_FORM = 1, KEY_FORM = 3, KEY_VALUE_FORM = 4, UNTYPED_FORM = 5
    TYPE_FORM = 6, RANGE_FORM = 7, RANGE_LIST_FORM = 8

# An attribute with neither a word nor a key is unknown. It passes, as it does in text.
cdef struct Decoded:
    Attribute word
    uint64_t number
    Type* type
    Key key
    Name value


cdef void decode_attribute_groups(Decoder* d, Cursor block) noexcept nogil:
    cdef Record record
    cdef uint64_t most = (block.end - block.bit) // 8
    while next_record(&d.stream, &block, &record):
        number = take(d, &record)
        if number > most:
            damaged(d, "the number of a group of attributes is too large")
        if number >= d.groups.size:
            d.groups.resize(d.arena, number + 1)
        group = &d.groups[number]
        group.place = take(d, &record)
        group.record = kept(&d.stream, record)


cdef void decode_attribute_lists(Decoder* d, Cursor block) noexcept nogil:
    cdef Record record
    while next_record(&d.stream, &block, &record):
        d.attribute_lists.push(d.arena, kept(&d.stream, record))


cdef Record attribute_list(Decoder* d, uint64_t operand) noexcept nogil:
    if operand == 0:
        return Record(0, 0, NULL)
    if operand > d.attribute_lists.size:
        damaged(d, "a list of attributes is not defined")
    spend(d, d.attribute_lists[operand - 1].size)
    return d.attribute_lists[operand - 1]


cdef AttributeGroup* take_group(Decoder* d, Record* list, uint32_t arity) noexcept nogil:
    number = take(d, list)
    if number >= d.groups.size or d.groups[number].record.operands == NULL:
        damaged(d, "a group of attributes is not defined")
    group = &d.groups[number]
    if group.place > arity and not is_function_group(group):
        damaged(d, "an attribute is for a parameter that does not exist")
    return group


cdef Name take_terminated(Decoder* d, Record* record) noexcept nogil:
    cdef uint32_t length = 0
    while length < record.size and record.operands[length]:
        length += 1
    text = take_string(d, record, length)
    skip(d, record, 1)
    return text


cdef uint64_t take_bound(Decoder* d, Record* record, uint32_t bits) noexcept nogil:
    return with_sign(take(d, record)) & ones(bits)


cdef Decoded take_attribute(Decoder* d, Record* record) noexcept nogil:
    cdef Decoded attribute
    memset(&attribute, 0, sizeof(Decoded))
    form = take(d, record)
    if form == Form.KEY_FORM or form == Form.KEY_VALUE_FORM:
        key = take_terminated(d, record)
        attribute.key = key_named(&key)
        if form == Form.KEY_VALUE_FORM:
            attribute.value = take_terminated(d, record)
        return attribute
    attribute.word = attribute_of_code(take(d, record))
    if form == Form.NUMBER_FORM:
        attribute.number = take(d, record)
    elif form == Form.TYPE_FORM:
        attribute.type = take_type(d, record)
    elif form == Form.RANGE_FORM or form == Form.RANGE_LIST_FORM:
        count = take(d, record) if form == Form.RANGE_LIST_FORM else 1
        bits = take(d, record)
        if form == Form.RANGE_FORM and bits <= 64:
            low = take_bound(d, record, bits)
            attribute.number = limit_of_range(low, take_bound(d, record, bits))
            return attribute
        for _ in range(count):
            skip_range(d, record, bits)
    elif form != Form.BARE_FORM and form != Form.UNTYPED_FORM:
        unknown_code(d, "form of attribute", form)
    return attribute


cdef Denormals coded_denormals(uint64_t bits) noexcept nogil:
    """Two bits give the mode of results, and the next two that of operands."""
    results, operands = denormal_mode_of_code(bits & 3), denormal_mode_of_code(bits >> 2 & 3)
    return denormal_mode(Name(results, strlen(results), 0), Name(operands, strlen(operands), 0))


cdef Attributes* function_group(Decoder* d, AttributeGroup* group) noexcept nogil:
    cdef Record record = group.record
    cdef Claims claims
    if group.of_function != NULL:
        return group.of_function
    cdef Attributes* attributes = d.arena.make[Attributes]()
    memset(&claims, 0, sizeof(claims))
    while record.size:
        attribute = take_attribute(d, &record)
        if attribute.key:
            add_string_attribute(d.b, attributes, attribute.key, attribute.value, here(d))
        elif attribute.word:
            add_function_attribute(d.b, attributes, &claims, attribute.word, here(d))
        if attribute.word == Attribute.DENORMAL_FPENV:
            attributes.denormals = coded_denormals(attribute.number)
            attributes.f32_denormals = coded_denormals(attribute.number >> 4)
    group.of_function = attributes
    return attributes


cdef Type* pointee_of(Decoder* d, const Decoded* attribute) noexcept nogil:
    if attribute.type == NULL:
        damaged(d, "an attribute lacks its type")
    check_sized(d.b, attribute.type, here(d))
    return attribute.type


cdef void decode_value_group(Decoder* d, AttributeGroup* group, Parameter* value) noexcept nogil:
    cdef Record record = group.record
    cdef bint is_result = group.place == RESULT_PLACE
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    spend(d, record.size)
    while record.size:
        attribute = take_attribute(d, &record)
        if attribute.key:
            add_value_string(d.b, attribute.key, here(d))
        elif attribute.word:
            add_value_attribute(d.b, value, is_result, &claims, attribute.word, here(d))
        if attribute.word == Attribute.ALIGN:
            if not is_power_of_two(attribute.number):
                damaged(d, "an alignment is no power of two")
            value.alignment = coded_alignment(d, bit_length(attribute.number))
        elif attribute.word == Attribute.RANGE:
            value.limit = attribute.number
        elif attribute.word == Attribute.BYVAL:
            value.byval = pointee_of(d, &attribute)
        elif attribute.word == Attribute.BYREF:
            value.byref = pointee_of(d, &attribute)


cdef void apply_value_group(Decoder* d, AttributeGroup* group, Parameter* value) noexcept nogil:
    if group.of_value.type != value.type:
        memset(&group.of_value, 0, sizeof(Parameter))
        group.of_value.type = value.type
        decode_value_group(d, group, &group.of_value)
    group.of_value.position = value.position
    value[0] = group.of_value
