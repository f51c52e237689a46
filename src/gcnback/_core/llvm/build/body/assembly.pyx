from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memchr, strchr, strspn

from gcnback._core.dag.builder cimport convert, resize
from gcnback._core.dag.node cimport Node, NodePointer, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.scalars cimport gather, scatter
from gcnback._core.llvm.build.names cimport Name, is_digit, is_named, starts_with, take_item
from gcnback._core.llvm.build.state cimport (
    Builder, Call, Kind, Operand, Type, c_string, is_aggregate, shown,
)
from gcnback._core.llvm.build.types cimport flatten, spell
from gcnback._core.module.module cimport AsmOperand, Assembly
from gcnback._core.support.bits cimport align_up, signed_value
from gcnback._core.support.errors cimport invalid, unsupported

cdef enum:
    WIDEST_OPERAND = 1024


# Constraints

cdef bint take(Name* text, char mark) noexcept nogil:
    if text.length == 0 or text.text[0] != mark:
        return False
    text.text, text.length = text.text + 1, text.length - 1
    return True


cdef bint allows(const Name* code, char letter) noexcept nogil:
    return memchr(code.text, letter, code.length) != NULL


cdef bint take_braces(Name* code) noexcept nogil:
    if code.length < 3 or code.text[code.length - 1] != c'}' or not take(code, c'{'):
        return False
    code.length -= 1
    return True


cdef bint accepts_constant(const Name* code, const Node* n) noexcept nogil:
    if n == NULL or n.op != Op.CONST:
        return False
    cdef int64_t value = signed_value(n.imm, n.bits)
    return (
        allows(code, c'i') or allows(code, c'n')
        or allows(code, c'I') and -16 <= value <= 64
        or allows(code, c'J') and -0x8000 <= value < 0x8000
        or allows(code, c'B') and (value == <int>value or allows(code, c'D'))
        or allows(code, c'C') and (n.imm >> 32 == 0 or -16 <= value <= 64)
        or allows(code, c'A') and not allows(code, c'V')
    )


cdef void choose_place(
    Builder* b, const Statement* statement, Name code, const Node* value, AsmOperand* operand
) noexcept nogil:
    """Of several alternatives, an immediate is best, and a VGPR holds anything."""
    if take_braces(&code):
        operand.place = c_string(b, &code)
        operand.kind = c's'
        if code.text[0] in b"va" and not starts_with(&code, "vcc"):
            operand.kind = code.text[0]
    elif accepts_constant(&code, value):
        operand.kind = c'i'
    elif allows(&code, c'v') or allows(&code, c'V') or allows(&code, c'X'):
        operand.kind = c'v'
    elif allows(&code, c's') or allows(&code, c'r'):
        operand.kind = c's'
    elif allows(&code, c'a'):
        operand.kind = c'a'
    elif code.length == 0:
        invalid(statement.position, "a constraint of this 'asm' is empty")
    elif value != NULL and value.op != Op.CONST and code.text[0] in b"inIJABC^":
        unsupported(statement.position, b.arena.format(  # LLVM may yet fold it to a constant.
            "the constraint '%s' needs a constant in its range", shown(b, &code)
        ))
    elif value != NULL and code.text[0] in b"inIJABC^":
        invalid(statement.position, b.arena.format(
            "the constraint '%s' needs a constant in its range", shown(b, &code)
        ))
    else:
        unsupported(statement.position, b.arena.format(
            "the constraint '%s' is not supported", shown(b, &code)
        ))


cdef uint32_t operand_bits(Builder* b, Type* type, char kind) noexcept nogil:
    """A boolean is a mask of the lanes in SGPRs, and 0 or 1 in a VGPR."""
    flatten(b, type)
    if type == b.integers[1] and kind != c'i':
        return b.dag.target.wave_size if kind == c's' else 32
    if is_aggregate(type) or type.parts * type.scalar.bits > WIDEST_OPERAND:
        unsupported(b.dag.position, b.arena.format(
            "an operand of type %s is not supported in 'asm'", spell(b, type)
        ))
    return type.parts * type.scalar.bits


cdef uint32_t output_count(Builder* b, const Type* result) noexcept nogil:
    return 0 if result == b.void_type else result.count if result.kind == Kind.STRUCT else 1


cdef Type* output_type(Type* result, uint32_t index) noexcept nogil:
    return result.members[index].type if result.kind == Kind.STRUCT else result


cdef void miscounted(Builder* b, const Statement* statement, const Call* call) noexcept nogil:
    invalid(statement.position, b.arena.format(
        "these constraints do not fit an 'asm' with %u outputs and then %u inputs",
        output_count(b, call.result), call.arity,
    ))


cdef void add_output(Builder* b, Statement* statement, const Call* call, Name code) noexcept nogil:
    cdef Assembly* assembly = &statement.assembly
    cdef AsmOperand output = AsmOperand(0, NULL, 0, take(&code, c'&'), -1)
    if assembly.inputs.size or assembly.outputs.size == output_count(b, call.result):
        miscounted(b, statement, call)
    choose_place(b, statement, code, NULL, &output)
    output.bits = operand_bits(b, output_type(call.result, assembly.outputs.size), output.kind)
    assembly.outputs.push(b.arena, output)


cdef void tie(Builder* b, Statement* statement, Name code, AsmOperand* input) noexcept nogil:
    cdef Assembly* assembly = &statement.assembly
    cdef uint32_t index = 0, i
    for i in range(code.length):
        index = 10 * index + code.text[i] - c'0'
        if not is_digit(code.text[i]) or index >= assembly.outputs.size:
            invalid(statement.position, b.arena.format(
                "the constraint '%s' names no output", shown(b, &code)
            ))
    for other in assembly.inputs:
        if other.tied == <int>index:
            invalid(statement.position, b.arena.format("output %u is tied twice", index))
    input.kind, input.place = assembly.outputs[index].kind, assembly.outputs[index].place
    input.tied = index


cdef void add_input(Builder* b, Statement* statement, const Call* call, Name code) noexcept nogil:
    cdef Assembly* assembly = &statement.assembly
    cdef AsmOperand input = AsmOperand(0, NULL, 0, False, -1)
    if assembly.inputs.size == call.arity:
        miscounted(b, statement, call)
    cdef const Operand* operand = &call.operands[assembly.inputs.size]
    operand_bits(b, operand.value.type, c'v')
    take(&code, c'%')
    if code.length and is_digit(code.text[0]):
        tie(b, statement, code, &input)
    else:
        choose_place(b, statement, code, whole(b, operand), &input)
    input.bits = operand_bits(b, operand.value.type, input.kind)
    if input.tied >= 0 and (input.bits - 1) // 32 != (assembly.outputs[input.tied].bits - 1) // 32:
        unsupported(operand.position, "this input is not as wide as the output that it is tied to")
    assembly.inputs.push(b.arena, input)


cdef void add_clobber(Builder* b, Statement* statement, Name code) noexcept nogil:
    if not take_braces(&code):
        invalid(statement.position, "a clobber is written as ~{name}")
    if is_named(&code, "memory"):
        statement.assembly.clobbers_memory = True
    else:
        statement.assembly.clobbers.push(b.arena, c_string(b, &code))


cdef void match_constraints(Builder* b, Statement* statement, const Call* call) noexcept nogil:
    cdef Name rest = statement.constraints, code
    if allows(&rest, c'*'):
        unsupported(statement.position, "operands in memory are not supported in 'asm'")
    while rest.length:
        code = take_item(&rest)
        if take(&code, c'~'):
            add_clobber(b, statement, code)
        elif take(&code, c'='):
            add_output(b, statement, call, code)
        else:
            add_input(b, statement, call, code)
    if (
        statement.assembly.outputs.size != output_count(b, call.result)
        or statement.assembly.inputs.size != call.arity
    ):
        miscounted(b, statement, call)


# Nodes

cdef Node* whole(Builder* b, const Operand* operand) noexcept nogil:
    cdef const Type* type = operand.value.type
    return gather(b, operand.value.parts, 0, type.parts * type.scalar.bits)


cdef Node* input_value(Builder* b, const Operand* operand, const AsmOperand* input) noexcept nogil:
    value = whole(b, operand)
    if value.bits == 1 and input.kind == c's':
        return emit(b, Op.BALLOT, b.dag.target.wave_size, 1, &value)
    value = resize(b.dag, Op.ZEXT, input.bits, value)
    if input.kind == c'i' or input.bits < 32:
        return value
    return resize(b.dag, Op.ANYEXT, align_up(input.bits, 32), value)


cdef bint says_nothing(const char* text) noexcept nogil:
    """It has blanks and comments alone, and names no operand."""
    if strchr(text, c'$') != NULL:
        return False
    while text != NULL:
        text += strspn(text, " \t\n")
        if text[0] != c';':
            return text[0] == 0
        text = strchr(text, c'\n')
    return True


cdef bint is_optimization_barrier(const Assembly* assembly, const Call* call) noexcept nogil:
    """Mesa writes it as `asm sideeffect "; 1", "=v,0"`."""
    if assembly.inputs.size != 1 or assembly.outputs.size != 1 or call.result.kind == Kind.STRUCT:
        return False
    if assembly.clobbers.size or assembly.clobbers_memory or not says_nothing(assembly.text):
        return False
    input = &assembly.inputs.items[0]
    return (
        input.tied == 0 and input.kind == c'v' and input.place == NULL
        and input.bits == assembly.outputs.items[0].bits == 32
    )


cdef bint may_change_mode(const char* text) noexcept nogil:
    """The text is parsed only once its operands have registers, so this goes by mnemonics."""
    while text[0]:
        if (
            begins_in_any_case(text, "_setreg_") or begins_in_any_case(text, "_round_mode")
            or begins_in_any_case(text, "_denorm_mode")
        ):
            return True
        text += 1
    return False


cdef bint begins_in_any_case(const char* text, const char* word) noexcept nogil:
    while word[0] and (text[0] == word[0] or text[0] == word[0] - c'a' + c'A'):
        text, word = text + 1, word + 1
    return word[0] == 0


cdef Node* emit_statement(Builder* b, Assembly* assembly, Node** inputs) noexcept nogil:
    n = emit(b, Op.INLINE_ASM, 32 if assembly.outputs.size else 0, assembly.inputs.size, inputs)
    n.imm = b.module.assemblies.size
    b.module.assemblies.push(b.arena, assembly[0])
    return n


cdef void lower_statement(Builder* b, Statement* statement, Call* call, Node** out) noexcept nogil:
    cdef Assembly* assembly = &statement.assembly
    cdef Node** inputs = b.arena.make[NodePointer](call.arity)
    cdef uint32_t i
    cdef Op op
    match_constraints(b, statement, call)
    b.program.changes_float_mode |= may_change_mode(assembly.text)
    for i in range(call.arity):
        inputs[i] = input_value(b, &call.operands[i], &assembly.inputs[i])
    if is_optimization_barrier(assembly, call):
        value = emit(b, Op.OPAQUE, 32, 1, inputs)
        scatter(b, &value, call.result, out)
        return
    n = emit_statement(b, assembly, inputs)
    for i in range(assembly.outputs.size):
        op = Op.ASM_SCALAR_OUTPUT if assembly.outputs[i].kind == c's' else Op.ASM_VECTOR_OUTPUT
        # The legalizer cannot take this node apart, so it gets whole dwords.
        value = emit(b, op, align_up(assembly.outputs[i].bits, 32), 1, &n)
        value.imm = i
        type = output_type(call.result, i)
        if type == b.integers[1] and op == Op.ASM_SCALAR_OUTPUT:
            value = convert(b.dag, Op.INVERSE_BALLOT, 1, value)
        scatter(b, &value, type, out)
        out += type.parts


cdef Node* own_statement(Builder* b, const char* text, uint32_t bits, Node* input) noexcept nogil:
    cdef Assembly* assembly = b.arena.make[Assembly]()
    assembly.text, assembly.position = text, b.dag.position
    assembly.has_side_effects = assembly.clobbers_memory = True
    if bits:
        assembly.outputs.push(b.arena, AsmOperand(c's', NULL, bits, False, -1))
    else:
        assembly.inputs.push(b.arena, AsmOperand(c's', NULL, input.bits, False, -1))
    n = emit_statement(b, assembly, &input)
    return emit(b, Op.ASM_SCALAR_OUTPUT, bits, 1, &n) if bits else n
