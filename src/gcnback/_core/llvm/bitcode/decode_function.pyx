"""The attachments of instructions and the names of parameters come last in a body, but the builder
needs them first. So all records are listed before any is built, which also counts the locals.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.bitcode.bitstream cimport (
    Cursor, Item, Record, forget_records, kept, next_item, next_record,
)
from gcnback._core.llvm.bitcode.codes cimport BlockCode, BodyCode, ConstantCode
from gcnback._core.llvm.bitcode.decode_constants cimport (
    bind_constants, constant_value, list_constants,
)
from gcnback._core.llvm.bitcode.decode_debug cimport decode_location
from gcnback._core.llvm.bitcode.decode_instructions cimport decode_instruction
from gcnback._core.llvm.bitcode.decode_metadata cimport deliver_attachments, list_metadata
from gcnback._core.llvm.bitcode.operands cimport take_typed, take_value, use_of, value_of
from gcnback._core.llvm.bitcode.operations cimport fast_math_flags
from gcnback._core.llvm.bitcode.state cimport (
    Decoder, Instruction, constant_at, damaged, here, take, take_string, take_type, with_sign,
)
from gcnback._core.llvm.build.body.control cimport (
    add_case, add_incoming, begin_switch, branch_target, build_branch, build_jump, build_phi,
    build_return, build_switch, build_unreachable, label_of, misplaced_phi,
)
from gcnback._core.llvm.build.body.function cimport (
    begin_body, begin_instruction, begin_label, define_parameter, finish_body, locate_instruction,
)
from gcnback._core.llvm.build.body.locals cimport define_local
from gcnback._core.llvm.build.state cimport Function, Local, Value
from gcnback._core.llvm.build.types cimport check_sized, integer_type, no_value
from gcnback._core.module.debug_info cimport DebugNode

cdef enum:
    NODES_PER_INSTRUCTION = 3  # counting those that passes make
    VALUE_NAME = 1  # the record that names a value, and no block


cdef void decode_body(Decoder* d, Function* function) noexcept nogil:
    chunk, room = d.stream.chunk, d.stream.room
    cdef uint32_t shared_metadata = d.metadata.size, i
    d.stream.position, d.b.source = function.position, function.source
    list_body(d, function)
    make_locals(d)
    begin_body(d.b, function, NODES_PER_INSTRUCTION * d.instructions.size)
    for i in range(d.parameter_count):
        define_parameter(d.b, &function.parameters[i], &d.locals[i])
    cdef Instruction* instruction = d.instructions.begin()
    for i in range(d.label_count):
        begin_label(d.b, &d.labels[i], here(d))
        instruction = decode_block(d, instruction)
    if instruction != d.instructions.end():
        damaged(d, "an instruction follows the last block")
    finish_body(d.b)
    d.values.size, d.metadata.size = d.first_parameter, shared_metadata
    forget_records(&d.stream, chunk, room)


# Listing


cdef inline bint is_debug_record(uint32_t code) noexcept nogil:
    return BodyCode.FIRST_DEBUG_RECORD <= code <= BodyCode.LAST_DEBUG_RECORD


cdef void list_body(Decoder* d, Function* function) noexcept nogil:
    cdef Cursor body = d.bodies[function.body_start]
    cdef Record record
    cdef uint32_t first_bundle = 0
    cdef const DebugNode* location = NULL
    d.first_parameter, d.parameter_count = d.values.size, function.parameters.size
    d.values.resize(d.arena, d.first_parameter + d.parameter_count)
    d.instructions.size = d.bundles.size = 0
    d.label_count = 0
    while (item := next_item(&d.stream, &body, &record)) != Item.END_ITEM:
        if item == Item.BLOCK_ITEM:
            list_inner_block(d, function, d.stream.inner)
        elif record.code == BodyCode.BLOCK_COUNT:
            d.label_count = take(d, &record)
        elif record.code == BodyCode.OPERAND_BUNDLE:
            d.bundles.push(d.arena, take(d, &record))
        elif record.code == BodyCode.DEBUG_LOCATION or record.code == BodyCode.SAME_LOCATION:
            if d.b.module.options.line_tables and d.instructions.size:
                if record.code == BodyCode.DEBUG_LOCATION:
                    location = decode_location(d, &record)
                d.instructions.back().location = location
        elif not is_debug_record(record.code) and record.code != BodyCode.BLOCK_ADDRESS_USERS:
            d.instructions.push(d.arena, Instruction(
                kept(&d.stream, record), Record(0, 0, NULL), first_bundle,
                d.bundles.size - first_bundle, NULL,
            ))
            first_bundle = d.bundles.size


cdef void list_inner_block(Decoder* d, Function* function, Cursor block) noexcept nogil:
    if block.block == BlockCode.CONSTANT_BLOCK:
        if d.instructions.size:
            damaged(d, "constants follow an instruction")
        first = d.values.size
        list_constants(d, block)
        bind_constants(d, first)
    elif block.block == BlockCode.METADATA_BLOCK:
        list_metadata(d, block, False)
    elif block.block == BlockCode.ATTACHMENT_BLOCK:
        list_attachments(d, function, block)
    elif block.block == BlockCode.NAME_BLOCK and function.is_kernel:
        name_parameters(d, function, block)


cdef void list_attachments(Decoder* d, Function* function, Cursor block) noexcept nogil:
    """The number of an instruction precedes its pairs. The function's own have none before them."""
    cdef Record record
    while next_record(&d.stream, &block, &record):
        kept(&d.stream, record)
        if record.size % 2 == 0:
            deliver_attachments(d, function.symbol, record)
            continue
        number = take(d, &record)
        if number >= d.instructions.size:
            damaged(d, "metadata is attached to an instruction that is not defined")
        d.instructions[number].attachments = record


cdef void name_parameters(Decoder* d, Function* kernel, Cursor block) noexcept nogil:
    """A kernel's metadata has these names. No other name of a local reaches the object."""
    cdef Record record
    cdef uint32_t unnamed = d.parameter_count
    while unnamed and next_record(&d.stream, &block, &record):
        index = take(d, &record) - d.first_parameter
        if record.code == VALUE_NAME and index < d.parameter_count:
            kernel.parameters[index].name = take_string(d, &record, record.size)
            kernel.parameters[index].is_named = True
            unnamed -= 1


cdef Local* numbered_locals(Decoder* d, uint32_t count) noexcept nogil:
    cdef Local* locals = d.arena.make[Local](count)
    cdef uint32_t i
    for i in range(count):
        locals[i].name.hash = i
    return locals


cdef void make_locals(Decoder* d) noexcept nogil:
    if not 0 < d.label_count <= d.instructions.size:
        damaged(d, "the number of blocks is wrong")
    d.labels = numbered_locals(d, d.label_count)
    d.locals = numbered_locals(d, d.parameter_count + d.instructions.size)
    d.next_value = d.values.size


# Blocks


cdef Instruction* decode_block(Decoder* d, Instruction* instruction) noexcept nogil:
    """Gives the instruction after the terminator."""
    cdef bint takes_phis = True
    while instruction != d.instructions.end():
        begin_instruction(d.b, here(d))
        if d.b.has_lines:
            locate_instruction(d.b, instruction.location)
        if instruction.attachments.size:
            deliver_attachments(d, NULL, instruction.attachments)
        if accept_terminator(d, &instruction.record):
            return instruction + 1
        local = d.locals + d.parameter_count + (d.next_value - d.values.size)
        if instruction.record.code != BodyCode.PHI_INST:
            takes_phis = False
            result = decode_instruction(d, instruction)
        else:
            if not takes_phis:
                misplaced_phi(d.b, local)
            result = decode_phi(d, &instruction.record, local)
        if result.type != d.b.void_type:
            define_local(d.b, local, result, here(d))
            d.next_value += 1
        instruction += 1
    damaged(d, "a block lacks its terminator")
    return NULL


cdef Local* take_label(Decoder* d, Record* record) noexcept nogil:
    number = take(d, record)
    if number >= d.label_count:
        damaged(d, "a block is not defined")
    return &d.labels[number]


cdef Value decode_phi(Decoder* d, Record* record, const Local* local) noexcept nogil:
    """Its operands have a sign, since so many are defined further down. Flags may come last."""
    type = take_type(d, record)
    check_sized(d.b, type, here(d))
    cdef uint32_t flags = 0
    if record.size % 2:
        flags = fast_math_flags(record.operands[record.size - 1])
    result = build_phi(d.b, type, local, flags)
    while record.size >= 2:
        use = use_of(d, d.next_value - <uint32_t>with_sign(take(d, record)), type)
        parts = value_of(d, use).parts if use.local == NULL else <Node**>NULL
        label = label_of(d.b, take_label(d, record), here(d))
        add_incoming(d.b, label, use.local, parts, here(d))
    return result


# Terminators


cdef inline bint accept_terminator(Decoder* d, Record* record) noexcept nogil:
    if record.code == BodyCode.BRANCH_INST:
        decode_branch(d, record)
    elif record.code == BodyCode.RETURN_INST:
        build_return(d.b, take_typed(d, record) if record.size else no_value(d.b))
    elif record.code == BodyCode.SWITCH_INST:
        decode_switch(d, record)
    elif record.code == BodyCode.UNREACHABLE_INST:
        build_unreachable(d.b)
    else:
        return False
    return True


cdef void decode_branch(Decoder* d, Record* record) noexcept nogil:
    first = take_label(d, record)
    if record.size == 0:
        build_jump(d.b, branch_target(d.b, first, here(d)))
        return
    second = take_label(d, record)
    condition = take_value(d, record, integer_type(d.b, 1))
    yes = branch_target(d.b, first, here(d))
    build_branch(d.b, condition, yes, branch_target(d.b, second, here(d)))


cdef void decode_switch(Decoder* d, Record* record) noexcept nogil:
    """The number of a case's value is absolute."""
    type = take_type(d, record)
    value = take_value(d, record, type)
    switch = begin_switch(d.b, value, branch_target(d.b, take_label(d, record), here(d)))
    while record.size:
        number = take(d, record)
        if constant_at(d, number).record.code not in (
            ConstantCode.ZERO_CONSTANT, ConstantCode.INTEGER_CONSTANT, ConstantCode.WIDE_CONSTANT
        ):
            damaged(d, "a case of a switch is no integer")
        value = constant_value(d, number)
        add_case(d.b, switch, value, branch_target(d.b, take_label(d, record), here(d)), here(d))
    build_switch(d.b, switch)
