from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.llvm.build.body.assembly cimport Statement
from gcnback._core.llvm.build.body.calls cimport (
    begin_call, build_assembly_call, build_call, check_bundle, ignores_bundles, set_called_address,
    set_callee,
)
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Call, Operand, Parameter, Value, c_string
from gcnback._core.llvm.build.types cimport pointer_type
from gcnback._core.llvm.build.vocabulary cimport FAST_MATH
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, refuse_foreign_word, skip_brackets,
)
from gcnback._core.llvm.text.parse_attributes cimport (
    read_call_attributes, read_convention, read_parameter_attributes, read_result,
)
from gcnback._core.llvm.text.parse_metadata cimport (
    accept_attachments, read_first_string, skip_metadata, skip_value,
)
from gcnback._core.llvm.text.parse_type cimport read_type
from gcnback._core.llvm.text.parse_values cimport named_global, read_flags, read_value
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.llvm.text.tokens cimport Token, attribute_of_token
from gcnback._core.support.errors cimport invalid


cdef Value read_call(Parser* p) noexcept nogil:
    cdef Call call
    cdef Statement statement
    cdef bint must_return = p.token == Token.MUSTTAIL
    read_head(p, &call)
    cdef bint is_assembly = p.token == Token.ASM
    if is_assembly:
        read_statement(p, &statement)
    else:
        read_callee(p, &call)
    read_operands(p, &call)
    call.operands, call.arity = p.operands.items, p.operands.size
    read_call_attributes(p, &call)
    if p.token == Token.OPEN_BRACKET:
        skip_bundles(p, &call)
    accept_attachments(p)
    if must_return and p.token != Token.RET and p.token != Token.LOCAL_NAME:  # of a bitcast
        invalid(p.b.dag.position, "a 'musttail' call must be followed by 'ret'")
    return build_assembly_call(p.b, &call, &statement) if is_assembly else build_call(p.b, &call)


cdef void read_head(Parser* p, Call* call) noexcept nogil:
    """Reads up to the callee."""
    cdef Parameter result
    if p.token != Token.CALL:
        advance(p)
    expect(p, Token.CALL)
    cdef uint32_t flags = read_flags(p, FAST_MATH)
    convention = read_convention(p)
    result.flags = result.limit = p.callee_space = 0
    begin_call(p.b, call, convention, read_result(p, &result), flags)
    call.limit = result.limit


cdef void read_callee(Parser* p, Call* call) noexcept nogil:
    cdef uint32_t position = here(p)
    if p.token == Token.GLOBAL_NAME:
        set_callee(p.b, call, named_global(p), position)
        advance(p)
    else:
        address = read_value(p, pointer_type(p.b, p.callee_space))[0]
        set_called_address(p.b, call, address, position)


cdef void read_statement(Parser* p, Statement* statement) noexcept nogil:
    memset(statement, 0, sizeof(Statement))
    advance(p)
    statement.assembly.has_side_effects = accept(p, Token.SIDEEFFECT)
    accept(p, Token.ALIGNSTACK)
    refuse_foreign_word(p)
    if p.token != Token.STRING:
        expected(p, "the text of the assembly")
    statement.assembly.position, statement.assembly.text = here(p), ""
    if p.name.length:
        statement.assembly.text = c_string(p.b, &p.name)
    advance(p)
    expect(p, Token.COMMA)
    if p.token != Token.STRING:
        expected(p, "the constraints of the assembly")
    statement.constraints, statement.position = p.name, here(p)
    advance(p)


cdef void skip_bundles(Parser* p, const Call* call) noexcept nogil:
    if ignores_bundles(call):
        skip_brackets(p)
        return
    advance(p)
    check_bundle(p.b, &p.name, here(p))
    expect(p, Token.STRING)
    expect(p, Token.OPEN_PAREN)
    expect(p, Token.TOKEN)
    read_value(p, p.b.token_type)
    expect(p, Token.CLOSE_PAREN)
    expect(p, Token.CLOSE_BRACKET)


cdef void read_operands(Parser* p, const Call* call) noexcept nogil:
    cdef Operand* operand
    p.operands.size = 0
    expect(p, Token.OPEN_PAREN)
    while not accept(p, Token.CLOSE_PAREN):
        if p.operands.size:
            expect(p, Token.COMMA)
        p.operands.reserve(p.arena, max(p.operands.size + 1, 4U))
        operand = p.operands.end()
        p.operands.size += 1
        operand.position = here(p)
        type = operand.value.type = read_type(p)
        memset(&operand.attributes, 0, sizeof(Parameter))
        if p.token == Token.STRING or attribute_of_token(p.token):
            operand.attributes.type = type
            read_parameter_attributes(p, &operand.attributes)
        operand.is_literal = p.token in (
            Token.INTEGER, Token.FLOAT_LITERAL, Token.TRUE, Token.FALSE, Token.ZEROINITIALIZER
        )
        if type == p.b.metadata_type:
            read_metadata_operand(p, call, &operand.text)
        else:
            operand.value.parts = read_value(p, type)


cdef void read_metadata_operand(Parser* p, const Call* call, Name* text) noexcept nogil:
    """A value named by debug information need not dominate it, so it is not looked up."""
    text.length = 0
    if p.token == Token.BANG and p.start[1] == c'"':
        advance(p)
        text[0] = p.name
        expect(p, Token.STRING)
    elif p.token == Token.BANG or p.token == Token.METADATA_NAME:
        if not ignores_bundles(call):
            text[0] = read_first_string(p)
        skip_metadata(p)
    else:
        read_type(p)
        skip_value(p)
