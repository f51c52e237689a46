"""See mir/syntax.pxd for the language."""
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset, strlen

from gcnback._core.mir.ir cimport (
    Bank, MBlock, Operand, OperandKind, Stage, Value, absent, fixed, immediate, insert, new_instr,
    new_value, undefined, whole,
)
from gcnback._core.mir.liveness cimport WIDEST_VALUE, is_phi
from gcnback._core.mir.syntax cimport (
    LONGEST_LIST, Field, Record, RegisterName, bank_letters, list_fields, list_registers,
    usual_form, write_field,
)
from gcnback._core.mir.verify cimport validate_mir
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport Abi, Argument, Kernel, ShaderStage, Space
from gcnback._core.target.isa.inst cimport AGPR0, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode, op_info

cdef enum:
    LARGEST_ID = 1 << 22

cdef struct MirWord:
    const char* text
    uint32_t length

cdef struct MirParser:
    Function* function
    Arena* arena
    const char* text
    uint32_t length
    uint32_t at
    uint32_t blocks_defined
    Vec[Operand] operands


cdef void parse_mir(Function* function, const char* text, uint32_t length) noexcept nogil:
    cdef MirParser parser
    memset(&parser, 0, sizeof(MirParser))
    parser.function = function
    parser.arena = function.arena
    parser.text = text
    parser.length = length
    skip_lines(&parser)
    parse_header(&parser)
    while parser.at < length or parser.blocks_defined == 0:
        parse_block(&parser)
    if parser.blocks_defined < function.blocks.size:
        fail(&parser, function.arena.format("bb%u is missing", parser.blocks_defined))
    complete_uses(&parser)
    validate_mir(function)


# Tokens

cdef void fail(MirParser* parser, const char* message) noexcept nogil:
    invalid(parser.at + 1, message)


cdef inline char peek(MirParser* parser) noexcept nogil:
    return parser.text[parser.at] if parser.at < parser.length else c"\n"


cdef void skip_spaces(MirParser* parser) noexcept nogil:
    while peek(parser) == c" " or peek(parser) == c"\t" or peek(parser) == c"\r":
        parser.at += 1
    if peek(parser) == c";":
        while peek(parser) != c"\n":
            parser.at += 1


cdef void skip_lines(MirParser* parser) noexcept nogil:
    skip_spaces(parser)
    while parser.at < parser.length and peek(parser) == c"\n":
        parser.at += 1
        skip_spaces(parser)


cdef void end_line(MirParser* parser) noexcept nogil:
    if peek(parser) != c"\n":
        fail(parser, "expected the end of the line")
    skip_lines(parser)


cdef bint is_next(MirParser* parser, const char* token) noexcept nogil:
    cdef size_t length = strlen(token)
    if length > parser.length - parser.at:
        return False
    return memcmp(parser.text + parser.at, token, length) == 0


cdef bint accept(MirParser* parser, const char* token) noexcept nogil:
    if not is_next(parser, token):
        return False
    parser.at += strlen(token)
    skip_spaces(parser)
    return True


cdef void expect(MirParser* parser, const char* token) noexcept nogil:
    if not accept(parser, token):
        fail(parser, parser.arena.format("expected '%s'", token))


cdef inline bint is_digit(char letter) noexcept nogil:
    return c"0" <= letter <= c"9"


cdef inline uint32_t hex_digit(char letter) noexcept nogil:
    """16 if it is none."""
    if is_digit(letter):
        return letter - c"0"
    return (letter | 32) - c"a" + 10 if c"a" <= letter | 32 <= c"f" else 16


cdef MirWord peek_word(MirParser* parser) noexcept nogil:
    cdef uint32_t end = parser.at
    while end < parser.length and (
        c"a" <= parser.text[end] <= c"z" or is_digit(parser.text[end]) or parser.text[end] == c"_"
    ):
        end += 1
    return MirWord(parser.text + parser.at, end - parser.at)


cdef bint accept_word(MirParser* parser, const char* name) noexcept nogil:
    return peek_word(parser).length == strlen(name) and accept(parser, name)


cdef bint is_at_field(MirParser* parser) noexcept nogil:
    cdef uint32_t end = parser.at + peek_word(parser).length
    return parser.at < end < parser.length and parser.text[end] == c"="


cdef uint64_t parse_number(MirParser* parser, uint64_t most) noexcept nogil:
    cdef uint64_t number = 0, base = 10, digit
    cdef uint32_t start = parser.at
    if is_next(parser, "0x"):
        parser.at += 2
        base = 16
    if hex_digit(peek(parser)) >= base:
        fail(parser, "expected a number")
    while hex_digit(peek(parser)) < base:
        digit = hex_digit(peek(parser))
        if digit > most or number > (most - digit) // base:
            invalid(start + 1, "the number is too large")
        number = number * base + digit
        parser.at += 1
    skip_spaces(parser)
    return number


cdef void parse_name(MirParser* parser, const char** name) noexcept nogil:
    """If there is one."""
    cdef Text* text = parser.arena.make[Text]()
    cdef char letter
    cdef uint32_t _
    if peek(parser) != c'"':
        return
    parser.at += 1
    while peek(parser) != c'"':
        letter = peek(parser)
        if letter == c"\n":
            fail(parser, "the name has no closing quote")
        parser.at += 1
        if letter == c"\\":
            letter = 0
            for _ in range(2):
                if hex_digit(peek(parser)) == 16:
                    fail(parser, "expected two hexadecimal digits")
                letter = <char>(<uint8_t>letter << 4 | hex_digit(peek(parser)))
                parser.at += 1
        text.put(parser.arena, &letter, 1)
    text.resize(parser.arena, text.size + 1)
    name[0] = text.items
    expect(parser, '"')


cdef void parse_fields(MirParser* parser, Record kind, void* record) noexcept nogil:
    """Up to and with the end of the line."""
    cdef Field fields[LONGEST_LIST]
    cdef const Field* field
    cdef int64_t sign
    list_fields(kind, fields)
    while is_at_field(parser):
        field = fields
        while field.name != NULL and not accept_word(parser, field.name):
            field += 1
        if field.name == NULL:
            fail(parser, "unknown field")
        expect(parser, "=")
        sign = -1 if accept(parser, "-") else 1
        write_field(
            record, field, sign * <int64_t>parse_number(parser, (1ULL << 8 * field.bytes) - 1)
        )
    end_line(parser)


# Structure

cdef void parse_header(MirParser* parser) noexcept nogil:
    function = parser.function
    cdef Kernel* kernel = parser.arena.make[Kernel]()
    function.kernel = kernel
    kernel.position = parser.at + 1
    expect(parser, "kernel")
    parse_name(parser, &kernel.name)
    if kernel.name == NULL:
        fail(parser, "expected the kernel's name, in quotes")
    parse_fields(parser, Record.KERNEL_RECORD, kernel)
    while accept_word(parser, "argument"):
        kernel.entry.arguments.resize(parser.arena, kernel.entry.arguments.size + 1)
        argument = <Argument*>&kernel.entry.arguments.back()
        parse_name(parser, &argument.name)
        parse_fields(parser, Record.ARGUMENT_RECORD, argument)
    function.sgpr_limit = function.target.sgpr_limit
    function.vgpr_limit = 256
    if accept_word(parser, "function"):
        parse_fields(parser, Record.FUNCTION_RECORD, function)
    check_header(function)


cdef inline uint32_t stored(const void* member) noexcept nogil:
    """C++ may not read a number as an enum that it is too large for."""
    return (<const uint32_t*>member)[0]


cdef void check_header(Function* function) noexcept nogil:
    kernel = function.kernel
    target = function.target
    check_wave_scratch(function)
    cdef uint64_t lanes = function.spill_lanes - function.memory_lanes
    lanes += (<uint64_t>function.first_lane_vgpr + (function.memory_lanes != 0)) * target.wave_size
    if stored(&function.stage) > <uint32_t>Stage.ALLOCATED:
        invalid(kernel.position, "there is no such stage")
    if kernel.usage.sgprs > target.sgpr_limit or kernel.usage.vgprs > 256 or (
        lanes > target.wave_size * (
            kernel.usage.vgprs if function.stage == Stage.ALLOCATED else 256U
        )
    ):
        invalid(kernel.position, "the kernel names more registers than there are")
    if stored(&kernel.abi) > Abi.PAL or stored(&kernel.shader.stage) > ShaderStage.COMPUTE:
        invalid(kernel.position, "there is no such ABI or shader stage")
    if max(kernel.usage.agprs, function.spill_agprs) > 256:
        invalid(kernel.position, "the kernel names more registers than there are")
    usage = &kernel.usage
    if usage.scratch_bytes > target.scratch_limit or usage.lds_bytes > target.lds_limit:
        invalid(kernel.position, "the kernel has more scratch or LDS than the processor")
    for argument in kernel.entry.arguments:
        if stored(&argument.space) > Space.BUFFER_RESOURCE:
            invalid(kernel.position, "an argument has an unknown address space")


cdef void check_wave_scratch(Function* function) noexcept nogil:
    cdef uint32_t wave_size = function.target.wave_size
    cdef uint64_t dwords = <uint64_t>function.whole_wave_slots + function.memory_lanes // wave_size
    if function.memory_lanes > function.spill_lanes or function.memory_lanes % wave_size or (
        function.wave_scratch + 4 * dwords > function.kernel.usage.scratch_bytes
        or dwords and stored(&function.stage) == <uint32_t>Stage.VIRTUAL
    ):
        invalid(function.kernel.position, "the spills of the whole wave do not fit the scratch")


cdef MBlock* parse_label(MirParser* parser) noexcept nogil:
    blocks = &parser.function.blocks
    expect(parser, "bb")
    cdef uint32_t index = parse_number(parser, parser.length)
    while blocks.size <= index:
        blocks.push(parser.arena, parser.arena.make[MBlock]())
        blocks.items[blocks.size - 1].index = blocks.size - 1
    return blocks.items[index]


cdef void parse_edges(MirParser* parser, Vec[MBlock*]* preds, Vec[MBlock*]* succs) noexcept nogil:
    expect(parser, "(")
    while not accept(parser, "->"):
        preds.push(parser.arena, parse_label(parser))
    while not accept(parser, ")"):
        succs.push(parser.arena, parse_label(parser))


cdef void parse_block(MirParser* parser) noexcept nogil:
    cdef uint32_t position = parser.at + 1
    block = parse_label(parser)
    if block.index != parser.blocks_defined:
        invalid(position, parser.arena.format("expected bb%u", parser.blocks_defined))
    parser.blocks_defined += 1
    expect(parser, ":")
    if accept_word(parser, "logical"):
        parse_edges(parser, &block.logical_preds, &block.logical_succs)
    if accept_word(parser, "linear"):
        parse_edges(parser, &block.linear_preds, &block.linear_succs)
    parse_fields(parser, Record.BLOCK_RECORD, block)
    while parser.at < parser.length and not is_next(parser, "bb"):
        parse_instr(parser, block)
    if not block.instrs.size:
        invalid(position, "the block is empty")


cdef uint32_t accept_opcode(MirParser* parser) noexcept nogil:
    cdef MirWord word = peek_word(parser)
    cdef uint32_t op
    infos = op_info(Opcode.NO_OPCODE)
    for op in range(<uint32_t>Opcode.OPCODE_COUNT - 1 if word.length > 2 else 0U, 0, -1):
        name = infos[op].name
        if name[0] == word.text[0] and name[2] == word.text[2] and strlen(name) == word.length:
            if accept(parser, name):
                return op
    return Opcode.NO_OPCODE


cdef void parse_instr(MirParser* parser, MBlock* block) noexcept nogil:
    cdef uint32_t position = parser.at + 1, op = accept_opcode(parser), i
    operands = &parser.operands
    operands.size = 0
    if op == Opcode.NO_OPCODE and (peek(parser) == c"%" or not is_mnemonic(peek_word(parser))):
        parse_operands(parser, True)
        expect(parser, "=")
        op = accept_opcode(parser)
    if op == Opcode.NO_OPCODE:
        fail(parser, "unknown opcode")
    cdef uint32_t def_count = operands.size
    if peek(parser) != c"\n" and not is_at_field(parser):
        parse_operands(parser, False)
    instr = new_instr(parser.function, op, def_count, operands.size - def_count)
    if operands.size:
        memcpy(instr.defs, operands.items, operands.size * sizeof(Operand))
    instr.position = position
    instr.form = usual_form(parser.function.target, op)
    insert(block, NULL, instr)
    for i in range(def_count):
        value = instr.defs[i].value
        if instr.defs[i].kind == OperandKind.VALUE and (value.definition == NULL or is_phi(instr)):
            value.definition = instr
    parse_fields(parser, Record.INSTR_RECORD, instr)


cdef bint is_mnemonic(MirWord word) noexcept nogil:
    cdef uint32_t i
    for i in range(word.length):
        if word.text[i] == c"_":
            return True
    return False


cdef void complete_uses(MirParser* parser) noexcept nogil:
    """A use of a whole value has no size until its definition has been read."""
    cdef uint32_t i
    for block in parser.function.blocks:
        for instr in block.instrs:
            for i in range(instr.use_count):
                use = &instr.uses[i]
                if use.kind == OperandKind.VALUE:
                    if use.value.definition == NULL:
                        invalid(
                            instr.position, parser.arena.format("%%%u is not defined", use.value.id)
                        )
                    use.value.use_count += 1
                    use.size = use.size if use.size else use.value.size


# Operands

cdef void parse_operands(MirParser* parser, bint are_defs) noexcept nogil:
    cdef Operand operand
    while True:
        if accept(parser, "%"):
            parse_value(parser, &operand, are_defs)
        else:
            parse_other_operand(parser, &operand)
        if operand.kind != OperandKind.FIXED and accept(parser, "@"):
            operand.reg = parse_register(parser)
        operand.is_last = accept(parser, "!")
        parser.operands.push(parser.arena, operand)
        if not accept(parser, ","):
            return


cdef int parse_size(MirParser* parser) noexcept nogil:
    cdef uint32_t size = parse_number(parser, WIDEST_VALUE)
    if not size:
        fail(parser, "a size cannot be zero")
    return size


cdef void parse_value(MirParser* parser, Operand* operand, bint is_def) noexcept nogil:
    function = parser.function
    cdef uint32_t id = parse_number(parser, LARGEST_ID), last
    while function.values.size <= id:
        new_value(function, Bank.SGPR, 0)
    if is_def:
        expect(parser, ":")
        parse_class(parser, function.values[id])
    operand[0] = whole(function.values[id])
    if not is_def and accept(parser, "["):
        operand.offset = last = parse_number(parser, WIDEST_VALUE)
        if accept(parser, ":"):
            last = parse_number(parser, WIDEST_VALUE)
        if last < operand.offset:
            fail(parser, "the range is empty")
        operand.size = last - operand.offset + 1
        expect(parser, "]")


cdef void parse_class(MirParser* parser, Value* value) noexcept nogil:
    cdef bint is_mask = peek(parser) == c"m"
    cdef uint32_t bank = 0, position = parser.at + 1
    while not is_mask and bank <= Bank.SCC_BIT and bank_letters()[bank] != peek(parser):
        bank += 1
    if bank > Bank.SCC_BIT:
        fail(parser, "expected a register class, such as v2")
    parser.at += 1
    cdef uint32_t size = parse_size(parser)
    if value.size and (value.size != size or value.bank != bank):
        invalid(position, "the value had another class before")
    value.bank, value.size, value.is_mask = bank, size, is_mask
    value.divergent = bank != Bank.SGPR and bank != Bank.SCC_BIT
    if accept(parser, ".divergent"):
        value.divergent = True
    elif accept(parser, ".uniform"):
        value.divergent = False


cdef void parse_other_operand(MirParser* parser, Operand* operand) noexcept nogil:
    cdef bint is_negative = accept(parser, "-")
    if is_negative or is_digit(peek(parser)):
        operand[0] = immediate(parse_number(parser, ~0ULL), 1)
    elif accept_word(parser, "off"):
        operand[0] = absent()
        return
    elif accept_word(parser, "undef"):
        operand[0] = undefined(1)
    else:
        operand[0] = fixed(parse_register(parser), 1)
    if accept(parser, ":"):
        operand.size = parse_size(parser)
    if is_negative:
        operand.imm = <uint32_t>-operand.imm if operand.size == 1 else -operand.imm


cdef int parse_register(MirParser* parser) noexcept nogil:
    cdef RegisterName names[LONGEST_LIST]
    cdef const RegisterName* special = names
    list_registers(names)
    while special.name != NULL:
        if accept_word(parser, special.name):
            return special.reg
        special += 1
    cdef MirWord word = peek_word(parser)
    if word.length < 2 or not is_digit(word.text[1]):
        fail(parser, "expected an operand")
    if accept(parser, "v"):
        return VGPR0 + parse_number(parser, 255)
    if accept(parser, "a"):
        return AGPR0 + parse_number(parser, 255)
    expect(parser, "s")
    return parse_number(parser, 255)
