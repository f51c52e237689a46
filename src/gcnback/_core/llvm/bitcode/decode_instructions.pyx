from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t

from gcnback._core.dag.node cimport Scope
from gcnback._core.llvm.bitcode.bitstream cimport Record
from gcnback._core.llvm.bitcode.codes cimport (
    BodyCode, foreign_instruction_of_code, stated_ordering_of_code, update_of_code,
)
from gcnback._core.llvm.bitcode.decode_calls cimport decode_call
from gcnback._core.llvm.bitcode.decode_constants cimport constant_value, is_number
from gcnback._core.llvm.bitcode.operands cimport (
    address_of, take_index, take_typed, take_typed_use, take_use, take_value, use_of, value_of,
)
from gcnback._core.llvm.bitcode.operations cimport (
    address_flags, coded_binary, coded_cast, coded_comparison, coded_unary, fast_math_flags,
)
from gcnback._core.llvm.bitcode.state cimport (
    Decoder, Instruction, coded_alignment, coded_pointer_type, damaged, here, listed_string, skip,
    take, take_optional, take_type, unknown_code,
)
from gcnback._core.llvm.build.body.addresses cimport build_element_pointer
from gcnback._core.llvm.build.body.arithmetic cimport build_freeze, build_select
from gcnback._core.llvm.build.body.atomics cimport (
    build_atomicrmw, build_cmpxchg, build_fence, scope_named,
)
from gcnback._core.llvm.build.body.elements cimport (
    build_extractelement, build_extractvalue, build_insertelement, build_insertvalue,
    build_shufflevector,
)
from gcnback._core.llvm.build.body.memory cimport (
    Order, Stated, build_alloca, build_load, build_store,
)
from gcnback._core.llvm.build.body.variadic cimport build_va_arg
from gcnback._core.llvm.build.state cimport Index, Type, Value
from gcnback._core.llvm.build.types cimport check_sized, no_value
from gcnback._core.llvm.build.vocabulary cimport StatedOrdering
from gcnback._core.support.errors cimport unsupported

# An alloca has flags between the low five bits of its alignment and the high three.
cdef enum:
    LOW_ALIGNMENT = 0x1F, IN_ALLOCA = 0x20, SWIFT_ERROR = 0x80, HIGH_ALIGNMENT = 0x700
    ALLOCA_FLAG_BITS = 3


cdef Value decode_instruction(Decoder* d, Instruction* instruction) noexcept nogil:
    record = &instruction.record
    code = record.code
    if code == BodyCode.BINARY_INST or code == BodyCode.COMPARE_INST:
        return decode_binary(d, record)
    elif code == BodyCode.CAST_INST:
        return decode_cast(d, record)
    elif code == BodyCode.GEP_INST:
        return decode_element_pointer(d, record)
    elif code == BodyCode.LOAD_INST or code == BodyCode.ATOMIC_LOAD_INST:
        return decode_load(d, record)
    elif code == BodyCode.STORE_INST or code == BodyCode.ATOMIC_STORE_INST:
        return decode_store(d, record)
    elif code == BodyCode.CALL_INST:
        return decode_call(d, instruction)
    elif code == BodyCode.SELECT_INST:
        return decode_select(d, record)
    elif code == BodyCode.EXTRACT_ELEMENT_INST or code == BodyCode.INSERT_ELEMENT_INST:
        return decode_lane_access(d, record)
    elif code == BodyCode.SHUFFLE_INST:
        return decode_shuffle(d, record)
    elif code == BodyCode.EXTRACT_VALUE_INST or code == BodyCode.INSERT_VALUE_INST:
        return decode_member_access(d, record)
    elif code == BodyCode.UNARY_INST:
        return decode_unary(d, record)
    elif code == BodyCode.FREEZE_INST:
        return build_freeze(d.b, take_typed(d, record))
    elif code == BodyCode.ALLOCA_INST:
        return decode_alloca(d, record)
    elif code == BodyCode.FENCE_INST:
        return decode_fence(d, record)
    elif code == BodyCode.CMPXCHG_INST:
        return decode_cmpxchg(d, record)
    elif code == BodyCode.ATOMICRMW_INST:
        return decode_atomicrmw(d, record)
    elif code == BodyCode.VA_ARG_INST:
        return decode_va_arg(d, record)
    if (word := foreign_instruction_of_code(code)) != NULL:
        unsupported(here(d), d.arena.format("'%s' is not supported", word))
    unknown_code(d, "instruction", code)
    return no_value(d.b)


cdef Type* take_data_type(Decoder* d, Record* record) noexcept nogil:
    type = take_type(d, record)
    check_sized(d.b, type, here(d))
    return type


# Arithmetic


cdef Value decode_unary(Decoder* d, Record* record) noexcept nogil:
    x = take_typed(d, record)
    opcode = take(d, record)
    return coded_unary(d, opcode, x, take_optional(d, record))


cdef Value decode_binary(Decoder* d, Record* record) noexcept nogil:
    x = take_typed(d, record)
    y = take_value(d, record, x.type)
    opcode = take(d, record)
    flags = take_optional(d, record)
    if record.code == BodyCode.COMPARE_INST:
        return coded_comparison(d, opcode, x, y, flags)
    return coded_binary(d, opcode, x, y, flags)


cdef Value decode_cast(Decoder* d, Record* record) noexcept nogil:
    source = take_typed(d, record)
    to = take_type(d, record)
    opcode = take(d, record)
    return coded_cast(d, opcode, source, to, take_optional(d, record))


cdef Value decode_select(Decoder* d, Record* record) noexcept nogil:
    if_true = take_typed_use(d, record)
    if_false = take_use(d, record, if_true.type)
    condition = take_typed(d, record)
    x = value_of(d, if_true)
    y = value_of(d, if_false)
    return build_select(d.b, condition, x, y, fast_math_flags(take_optional(d, record)))


# Elements and members


cdef Value decode_lane_access(Decoder* d, Record* record) noexcept nogil:
    vector = take_typed(d, record)
    if record.code == BodyCode.EXTRACT_ELEMENT_INST:
        lane = take_index(d, record)
        return build_extractelement(d.b, vector, &lane)
    element = take_value(d, record, vector.type.scalar)
    lane = take_index(d, record)
    return build_insertelement(d.b, vector, element, &lane)


cdef Value decode_shuffle(Decoder* d, Record* record) noexcept nogil:
    x = take_typed(d, record)
    y = take_value(d, record, x.type)
    mask = constant_value(d, take_use(d, record, NULL).number)
    return build_shufflevector(d.b, x, y, mask, here(d))


cdef Value decode_member_access(Decoder* d, Record* record) noexcept nogil:
    cdef bint inserts = record.code == BodyCode.INSERT_VALUE_INST
    whole = take_typed(d, record)
    member = take_typed(d, record) if inserts else whole
    while d.indices.size == 0 or record.size:
        literal = min(take(d, record), <uint64_t>UINT32_MAX)
        d.indices.push(d.arena, Index(Value(NULL, NULL), literal, here(d)))
    cdef uint32_t count = d.indices.size
    d.indices.size = 0
    if inserts:
        return build_insertvalue(d.b, whole, member, d.indices.items, count)
    return build_extractvalue(d.b, whole, d.indices.items, count)


# Memory


cdef Value decode_element_pointer(Decoder* d, Record* record) noexcept nogil:
    flags = address_flags(take(d, record))
    pointee = take_data_type(d, record)
    base = address_of(d, take_typed_use(d, record))
    while record.size:
        index = take_index(d, record)
        d.indices.push(d.arena, index)
    cdef uint32_t count = d.indices.size
    d.indices.size = 0
    return build_element_pointer(d.b, pointee, base, d.indices.items, count, flags)


cdef Order take_order(Decoder* d, Record* record) noexcept nogil:
    ordering = stated_ordering_of_code(take(d, record))
    if not ordering:
        damaged(d, "an atomic operation has no ordering")
    return Order(ordering, here(d))


cdef void take_atomicity(Decoder* d, Record* record, Stated* stated) noexcept nogil:
    stated.order = take_order(d, record)
    stated.scope = scope_named(d.b, listed_string(d, &d.scopes, take(d, record)), here(d))


cdef inline Stated take_access(Decoder* d, Record* record, bint is_atomic) noexcept nogil:
    cdef Stated stated = Stated(0, False, Scope.SYSTEM, Order(StatedOrdering.NO_STATED_ORDERING, 0))
    stated.alignment = coded_alignment(d, take(d, record))
    stated.is_volatile = take(d, record) != 0
    if is_atomic:
        take_atomicity(d, record, &stated)
    return stated


cdef Value decode_load(Decoder* d, Record* record) noexcept nogil:
    pointer = address_of(d, take_typed_use(d, record))
    type = take_data_type(d, record)
    stated = take_access(d, record, record.code == BodyCode.ATOMIC_LOAD_INST)
    return build_load(d.b, type, pointer, &stated)


cdef Value decode_store(Decoder* d, Record* record) noexcept nogil:
    address = take_typed_use(d, record)
    value = take_typed(d, record)
    pointer = address_of(d, address)
    stated = take_access(d, record, record.code == BodyCode.ATOMIC_STORE_INST)
    build_store(d.b, value, pointer, &stated)
    return no_value(d.b)


cdef Value take_count(Decoder* d, Record* record) noexcept nogil:
    """Its number is absolute. A count of 1 is what text leaves out."""
    type = take_type(d, record)
    use = use_of(d, take(d, record), type)
    if use.local == NULL and type == d.b.integers[32]:
        constant = &d.values[use.number]
        if constant.type == type and is_number(constant) and constant.bits == 1:
            return Value(NULL, NULL)
    return value_of(d, use)


cdef Value decode_alloca(Decoder* d, Record* record) noexcept nogil:
    type = take_data_type(d, record)
    count = take_count(d, record)
    bits = take(d, record)
    if bits & (IN_ALLOCA | SWIFT_ERROR):
        unsupported(here(d), "'inalloca' and 'swifterror' are not supported")
    alignment = coded_alignment(
        d, bits & LOW_ALIGNMENT | (bits & HIGH_ALIGNMENT) >> ALLOCA_FLAG_BITS
    )
    pointer = coded_pointer_type(d, take(d, record) if record.size else d.alloca_space)
    return build_alloca(d.b, type, count, alignment, pointer.space)


cdef Value decode_va_arg(Decoder* d, Record* record) noexcept nogil:
    list = take_value(d, record, take_data_type(d, record))
    return build_va_arg(d.b, list, take_data_type(d, record))


cdef Value decode_fence(Decoder* d, Record* record) noexcept nogil:
    cdef Stated stated
    take_atomicity(d, record, &stated)
    build_fence(d.b, stated.scope, stated.order)
    return no_value(d.b)


cdef Value decode_cmpxchg(Decoder* d, Record* record) noexcept nogil:
    cdef Stated stated
    pointer = address_of(d, take_typed_use(d, record))
    old = take_typed(d, record)
    new = take_value(d, record, old.type)
    stated.is_volatile = take(d, record) != 0
    take_atomicity(d, record, &stated)
    failure = take_order(d, record)
    skip(d, record, 1)  # `weak`
    stated.alignment = coded_alignment(d, take_optional(d, record))
    return build_cmpxchg(d.b, pointer, old, new, &stated, failure)


cdef Value decode_atomicrmw(Decoder* d, Record* record) noexcept nogil:
    cdef Stated stated
    pointer = address_of(d, take_typed_use(d, record))
    operand = take_typed(d, record)
    code = take(d, record)
    if not update_of_code(code):
        unknown_code(d, "atomic operation", code)
    stated.is_volatile = take(d, record) != 0
    take_atomicity(d, record, &stated)
    stated.alignment = coded_alignment(d, take_optional(d, record))
    return build_atomicrmw(d.b, update_of_code(code), pointer, operand, &stated)
