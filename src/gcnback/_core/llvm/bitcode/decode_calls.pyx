from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.llvm.bitcode.bitstream cimport Record
from gcnback._core.llvm.bitcode.codes cimport BodyCode, ConstantCode
from gcnback._core.llvm.bitcode.decode_attributes cimport (
    RESULT_PLACE, apply_value_group, attribute_list, function_group, is_function_group, take_group,
)
from gcnback._core.llvm.bitcode.decode_constants cimport is_zero
from gcnback._core.llvm.bitcode.decode_metadata cimport decode_first_string
from gcnback._core.llvm.bitcode.operands cimport Use, take_typed_use, take_use, value_of
from gcnback._core.llvm.bitcode.operations cimport fast_math_flags
from gcnback._core.llvm.bitcode.state cimport (
    Constant, Decoder, Instruction, coded_convention, damaged, here, listed_string, skip, spend,
    take, take_string, take_type,
)
from gcnback._core.llvm.build.body.assembly cimport Statement
from gcnback._core.llvm.build.body.calls cimport (
    begin_call, build_assembly_call, build_call, check_bundle, ignores_bundles, set_called_address,
    set_callee,
)
from gcnback._core.llvm.build.body.memory cimport check_pointer
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Call, Kind, Parameter, Type, Value, is_scalar
from gcnback._core.support.errors cimport invalid, unsupported

# These are in the second operand of a call.
cdef enum:
    CONVENTION_SHIFT = 1, CONVENTION_MASK = 1023, MUST_RETURN = 1 << 14, STATES_TYPE = 1 << 15
    HAS_FLAGS = 1 << 17

# These are the flags of inline assembly.
cdef enum:
    HAS_SIDE_EFFECTS = 1, INTEL_DIALECT = 4, MAY_UNWIND = 8


cdef Value decode_call(Decoder* d, Instruction* instruction) noexcept nogil:
    cdef Call call
    cdef Statement statement
    record = &instruction.record
    attributes = attribute_list(d, take(d, record))
    markers = take(d, record)
    type = decode_head(d, record, markers, &call)
    callee = take_typed_use(d, record)
    cdef bint is_assembly = (
        callee.local == NULL
        and d.values[callee.number].record.code == ConstantCode.ASSEMBLY_CONSTANT
    )
    if is_assembly:
        decode_statement(d, d.values[callee.number].record, &statement)
    else:
        decode_callee(d, callee, &call)
    decode_operands(d, record, type)
    call.operands, call.arity = d.operands.items, d.operands.size
    apply_call_attributes(d, attributes, &call)
    check_bundles(d, instruction, &call)
    if markers & MUST_RETURN:
        check_return(d, instruction + 1)
    return build_assembly_call(d.b, &call, &statement) if is_assembly else build_call(d.b, &call)


cdef Type* decode_head(Decoder* d, Record* record, uint64_t markers, Call* call) noexcept nogil:
    """Gives the type of the callee. The operands fit it by construction, unless it is variadic."""
    cdef uint32_t flags = fast_math_flags(take(d, record)) if markers & HAS_FLAGS else 0
    type = take_type(d, record)
    if not markers & STATES_TYPE or type.kind != Kind.FUNCTION:
        damaged(d, "a call does not state the type of a function")
    convention = coded_convention(d, markers >> CONVENTION_SHIFT & CONVENTION_MASK)
    begin_call(d.b, call, convention, type if type.is_variadic else type.element, flags)
    return type


cdef void decode_callee(Decoder* d, Use callee, Call* call) noexcept nogil:
    if callee.local == NULL and d.values[callee.number].symbol != NULL:
        set_callee(d.b, call, d.values[callee.number].symbol, here(d))
        return
    address = value_of(d, callee)
    check_pointer(d.b, "call", address)
    set_called_address(d.b, call, address.parts[0], here(d))


cdef void decode_statement(Decoder* d, Record record, Statement* statement) noexcept nogil:
    memset(statement, 0, sizeof(Statement))
    spend(d, record.size // 8)  # Only a character is copied for each.
    skip(d, &record, 1)  # the type, which the call states too
    flags = take(d, &record)
    if flags & (INTEL_DIALECT | MAY_UNWIND):
        unsupported(here(d), "'inteldialect' and 'unwind' are not supported")
    statement.assembly.has_side_effects = flags & HAS_SIDE_EFFECTS
    statement.assembly.position = statement.position = here(d)
    length = take(d, &record)
    statement.assembly.text = take_string(d, &record, length).text
    length = take(d, &record)
    statement.constraints = take_string(d, &record, length)


cdef inline bint is_literal(const Constant* constant) noexcept nogil:
    if is_zero(constant):
        return constant.type.kind != Kind.POINTER
    return is_scalar(constant.type) and constant.record.code in (
        ConstantCode.INTEGER_CONSTANT, ConstantCode.WIDE_CONSTANT, ConstantCode.FLOAT_CONSTANT
    )


cdef Name take_metadata_string(Decoder* d, Record* record) noexcept nogil:
    """A tuple gives its first operand. The number counts back as if it were a value's."""
    cdef uint32_t number = d.next_value - <uint32_t>take(d, record)
    if number >= d.metadata.size:
        return Name(NULL, 0, 0)
    if d.metadata[number].text == NULL:
        return decode_first_string(d, number)
    return Name(d.metadata[number].text, d.metadata[number].record.size, 0)


cdef void decode_operands(Decoder* d, Record* record, const Type* type) noexcept nogil:
    cdef uint32_t count = 0
    d.operands.size = 0
    d.operands.resize(d.arena, record.size)
    while record.size:
        operand = &d.operands[count]
        stated = type.members[count].type if count < type.count else <Type*>NULL
        count += 1
        operand.position = here(d)
        if stated == d.b.metadata_type:
            operand.value.type, operand.text = stated, take_metadata_string(d, record)
            continue
        use = take_typed_use(d, record) if stated == NULL else take_use(d, record, stated)
        operand.value = value_of(d, use)
        operand.is_literal = use.local == NULL and is_literal(&d.values[use.number])
    if count < type.count or count > type.count and not type.is_variadic:
        damaged(d, "a call has the wrong number of operands")
    d.operands.size = count


cdef void apply_call_attributes(Decoder* d, Record list, Call* call) noexcept nogil:
    cdef Parameter result
    while list.size:
        group = take_group(d, &list, call.arity)
        if group.place == RESULT_PLACE:
            result.type, result.position = call.result, here(d)
            apply_value_group(d, group, &result)
            call.limit = result.limit
        elif not is_function_group(group):
            operand = &call.operands[group.place - 1]
            operand.attributes.type = operand.value.type
            apply_value_group(d, group, &operand.attributes)
        elif d.b.module.options.relocatable:
            call.unused_inputs |= function_group(d, group).unused_inputs


cdef void check_bundles(Decoder* d, const Instruction* site, const Call* call) noexcept nogil:
    cdef uint32_t i
    for i in range(site.bundle_count):
        if not ignores_bundles(call):
            tag = listed_string(d, &d.bundle_tags, d.bundles[site.first_bundle + i])
            check_bundle(d.b, &tag, here(d))


cdef void check_return(Decoder* d, const Instruction* following) noexcept nogil:
    if following == d.instructions.end() or following.record.code not in (
        BodyCode.RETURN_INST, BodyCode.CAST_INST
    ):
        invalid(here(d), "a 'musttail' call must be followed by 'ret'")
