from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.dag.graph cimport constant, extract
from gcnback._core.dag.node cimport Node, NodePointer, Op
from gcnback._core.reader.attributes cimport (
    accuracy_flag, read_convention, read_function_attributes, read_parameter_attributes,
    skip_metadata,
)
from gcnback._core.reader.blocks cimport emit
from gcnback._core.reader.intrinsics cimport lower_intrinsic
from gcnback._core.reader.lexer cimport (
    accept, advance, expect, expected, shown, skip_brackets, starts_with, symbol_for,
)
from gcnback._core.reader.memory cimport new_frame_object
from gcnback._core.reader.signatures cimport INTRINSICS, Call, Lowering, find_intrinsic
from gcnback._core.reader.state cimport (
    MAX_RESULT_BITS, CallSite, Function, Kind, Operand, Parameter, Type, here,
)
from gcnback._core.reader.tokens cimport FAST_MATH, Token, as_cast
from gcnback._core.reader.transfers cimport Transfer, transfer
from gcnback._core.reader.types cimport (
    count_parts, lay_out, new_parts, read_space, read_type, spell,
)
from gcnback._core.reader.values cimport defined_global, read_flags, read_value
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported


cdef int read_call(Reader* r, Value* result) except -1 nogil:
    cdef Call call
    cdef Parameter unused
    cdef uint32_t first = r.operands.size
    cdef int row = -1
    if r.token != Token.CALL:
        advance(r)
    expect(r, Token.CALL)
    call.flags = read_flags(r, FAST_MATH)
    read_convention(r)
    unused.flags = 0
    read_parameter_attributes(r, &unused)
    if r.token == Token.ADDRSPACE:
        read_space(r)
    stated = read_type(r)
    call.result = stated.element if stated.kind == Kind.FUNCTION else stated
    if r.token == Token.GLOBAL_NAME and starts_with(&r.name, "llvm."):
        call.callee = symbol_for(r, &r.globals, &r.name)  # it need not be declared
        row = find_intrinsic(r, call.callee, here(r))
    else:
        check_callee(r)
        call.callee = defined_global(r)
    advance(r)
    read_operands(r)
    read_function_attributes(r, NULL)
    if r.token == Token.OPEN_BRACKET:
        if row < 0 or INTRINSICS[row].lowering != Lowering.DROP:
            unsupported(here(r), "operand bundles are not supported")
        skip_brackets(r)
    call.flags |= accuracy_flag(r)
    call.operands, call.arity = r.operands.items + first, r.operands.size - first
    if stated.kind == Kind.FUNCTION:
        check_call(r, &call, stated)
    if call.callee.function != NULL:
        check_call(r, &call, call.callee.function.type)
    result.type = call.result
    if call.result != r.void_type:
        result.parts = new_parts(r, call.result)
    if row >= 0:
        lower_intrinsic(r, row, &call, result.parts)
    else:
        lower_call(r, &call, result.parts)
    r.operands.size = first
    return 0


cdef int check_callee(Reader* r) except -1 nogil:
    if r.token == Token.ASM:
        unsupported(here(r), "inline assembly ('asm') is not supported")
    if r.token in (Token.LOCAL_NAME, Token.NULL_POINTER, Token.UNDEF, Token.POISON) or (
        as_cast(r.token) >= 0
    ):
        unsupported(here(r), "indirect calls are not supported")
    if r.token != Token.GLOBAL_NAME:
        expected(r, "the name of a function")
    function = defined_global(r).function
    if function == NULL:
        invalid(here(r), r.arena.format("'@%s' is not a function", shown(r, &r.name)))
    if function.is_kernel:
        invalid(here(r), r.arena.format("the kernel '@%s' cannot be called", shown(r, &r.name)))
    if function.body == NULL:
        unsupported(here(r), r.arena.format(
            "'@%s' is declared but not defined: link its library into the IR first",
            shown(r, &r.name),
        ))
    return 0


cdef int read_operands(Reader* r) except -1 nogil:
    cdef uint32_t first = r.operands.size
    cdef Parameter attributes
    cdef Operand operand
    expect(r, Token.OPEN_PAREN)
    while not accept(r, Token.CLOSE_PAREN):
        if r.operands.size > first:
            expect(r, Token.COMMA)
        operand.position = here(r)
        operand.value.type = read_type(r)
        memset(&attributes, 0, sizeof(attributes))
        if r.token != Token.LOCAL_NAME:
            read_parameter_attributes(r, &attributes)
        operand.alignment = attributes.alignment
        operand.is_literal = r.token in (
            Token.INTEGER, Token.FLOAT_LITERAL, Token.TRUE, Token.FALSE, Token.ZEROINITIALIZER
        )
        if operand.value.type == r.metadata_type:
            skip_metadata_operand(r)
        else:
            operand.value.parts = read_value(r, operand.value.type)
        r.operands.push(r.arena, operand)
    return 0


cdef int skip_metadata_operand(Reader* r) except -1 nogil:
    """A value named by debug information need not dominate it, so it is not looked up."""
    if r.token == Token.BANG or r.token == Token.METADATA_NAME:
        return skip_metadata(r)
    read_type(r)
    while r.token not in (Token.COMMA, Token.CLOSE_PAREN, Token.END):
        if r.token in (Token.OPEN_PAREN, Token.OPEN_BRACKET, Token.OPEN_BRACE):
            skip_brackets(r)
        elif accept(r, Token.OPEN_ANGLE):
            while r.token != Token.END and not accept(r, Token.CLOSE_ANGLE):
                advance(r)
        else:
            advance(r)
    return 0


cdef int check_call(Reader* r, const Call* call, const Type* type) except -1 nogil:
    cdef bint matches = call.result == type.element and call.arity == type.count
    cdef uint32_t i
    if type.packed:
        unsupported(r.dag.position, r.arena.format(
            "variadic functions, here '@%s', are not supported", shown(r, &call.callee.name)
        ))
    for i in range(call.arity if matches else 0):
        matches &= call.operands[i].value.type == type.members[i].type
    if not matches:
        invalid(r.dag.position, r.arena.format(
            "this call does not fit '@%s', whose type is %s",
            shown(r, &call.callee.name), spell(r, type),
        ))
    return 0


cdef Node* private_copy(
    Reader* r, const Parameter* parameter, const Operand* original
) except NULL nogil:
    lay_out(r, parameter.byval)
    cdef uint32_t alignment = max(parameter.alignment, parameter.byval.alignment)
    cdef Node* address = new_frame_object(r, parameter.byval.size, alignment, parameter.type.space)
    cdef Operand copy = Operand(Value(parameter.type, &address), 0, False, alignment)
    size = constant(r.dag, 32, parameter.byval.size)
    transfer(r, Transfer.COPYING, &copy, original, size, False)
    return address


cdef int lower_call(Reader* r, const Call* call, Node** out) except -1 nogil:
    cdef Function* callee = call.callee.function
    cdef Vec[Node*]* args = r.arena.make[Vec[NodePointer]]()
    cdef uint32_t count = call.result.parts, bits = 0, i, part
    for i in range(call.arity):
        value = &call.operands[i].value
        if callee.parameters[i].byval != NULL:
            args.push(r.arena, private_copy(r, &callee.parameters[i], &call.operands[i]))
            continue
        count_parts(r, value.type.parts)
        for part in range(value.type.parts):
            args.push(r.arena, value.parts[part])
    for i in range(count):
        bits += call.result.widths[i]
    if bits > MAX_RESULT_BITS:
        unsupported(r.dag.position, r.arena.format(
            "'@%s' returns more than the limit of %d bits", callee.dag.name, <int>MAX_RESULT_BITS
        ))
    n = emit(r, Op.CALL, bits, args.size, args.items)
    n.imm, bits = callee.index, 0
    callee.callers.push(r.arena, CallSite(r.function, n))
    for i in range(count):
        out[i] = extract(r.dag, n, bits, call.result.widths[i])
        bits += call.result.widths[i]
    return 0
