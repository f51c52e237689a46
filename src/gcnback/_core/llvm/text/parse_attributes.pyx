from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.llvm.build.abi.float_modes cimport denormal_mode
from gcnback._core.llvm.build.attributes cimport (
    Claims, add_function_attribute, add_string_attribute, add_value_attribute, add_value_string,
)
from gcnback._core.llvm.build.body.promises cimport limit_of_range
from gcnback._core.llvm.build.functions cimport numbered_convention, use_convention
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Attributes, Denormals, Function, Kind, Parameter, Type
from gcnback._core.llvm.build.symbol_table cimport Entry, entry_for
from gcnback._core.llvm.build.vocabulary cimport Attribute, Convention, Key, key_named
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_alignment, read_count, seek, skip_brackets,
)
from gcnback._core.llvm.text.parse_type cimport read_data_type, read_space, read_type
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.llvm.text.tokens cimport Token, attribute_of_token, convention_of_token
from gcnback._core.support.bits cimport ones

cdef struct Group:
    Name name
    Entry* next
    Attributes attributes


cdef Convention read_convention(Parser* p) noexcept nogil:
    cdef uint32_t position = here(p)
    cdef Convention convention = convention_of_token(p.token)
    if convention:
        advance(p)
    elif accept(p, Token.CC):
        convention = numbered_convention(p.b, read_count(p, 1023, "a calling convention"), position)
    else:
        return Convention.CCC
    return use_convention(p.b, convention, position)


cdef void skip_attribute(Parser* p) noexcept nogil:
    cdef bint is_alignment = p.token == Token.ALIGN
    advance(p)
    if p.token == Token.OPEN_PAREN:
        skip_brackets(p)
    elif is_alignment:
        accept(p, Token.EQUALS)
        read_alignment(p)
    elif accept(p, Token.EQUALS):
        if p.token != Token.STRING and p.token != Token.INTEGER:
            expected(p, "the value of an attribute")
        advance(p)


# Values


cdef Type* read_attribute_type(Parser* p) noexcept nogil:
    expect(p, Token.OPEN_PAREN)
    type = read_data_type(p)
    expect(p, Token.CLOSE_PAREN)
    return type


cdef uint64_t read_range(Parser* p) noexcept nogil:
    """It is `range(type low, end)`, and this gives its limit."""
    cdef uint64_t bounds[2]
    advance(p)
    expect(p, Token.OPEN_PAREN)
    cdef uint32_t bits = read_type(p).bits, i
    for i in range(2):
        bounds[i] = p.number & ones(bits) if p.token == Token.INTEGER and bits <= 64 else 0
        advance(p)
        expect(p, Token.CLOSE_PAREN if i else Token.COMMA)
    return limit_of_range(bounds[0], bounds[1])


cdef void read_parameter_attributes(Parser* p, Parameter* parameter) noexcept nogil:
    read_value_attributes(p, parameter, False)


cdef Type* read_result(Parser* p, Parameter* result) noexcept nogil:
    """The attributes come before the type that they must suit, so they are read after it."""
    cdef const char* first = p.start
    while p.token == Token.STRING or attribute_of_token(p.token):
        skip_attribute(p)
    cdef bint has_attributes = p.start != first
    if p.token == Token.ADDRSPACE and p.has_outline:  # of a callee
        p.callee_space = read_space(p)
    stated = read_type(p)
    result.type = stated.element if stated.kind == Kind.FUNCTION else stated
    cdef const char* resume = p.start
    if has_attributes:
        seek(p, first)
        read_value_attributes(p, result, True)
        seek(p, resume)
    return stated


cdef void read_value_attributes(Parser* p, Parameter* parameter, bint is_result) noexcept nogil:
    cdef bint has_parentheses
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    while (attribute := attribute_of_token(p.token)) or p.token == Token.STRING:
        if attribute:
            add_value_attribute(p.b, parameter, is_result, &claims, attribute, here(p))
        else:
            add_value_string(p.b, key_named(&p.name), here(p))
        if accept(p, Token.ALIGN):
            has_parentheses = accept(p, Token.OPEN_PAREN)
            parameter.alignment = read_alignment(p)
            if has_parentheses:
                expect(p, Token.CLOSE_PAREN)
        elif accept(p, Token.BYVAL):
            parameter.byval = read_attribute_type(p)
        elif accept(p, Token.BYREF):
            parameter.byref = read_attribute_type(p)
        elif attribute == Attribute.RANGE:
            parameter.limit = read_range(p)
        else:
            skip_attribute(p)


# Functions


cdef void read_string_attribute(Parser* p, Attributes* attributes) noexcept nogil:
    cdef Key key = key_named(&p.name)
    advance(p)
    if not accept(p, Token.EQUALS):
        add_string_attribute(p.b, attributes, key, Name(NULL, 0, 0), here(p))
        return
    if p.token != Token.STRING:
        expected(p, "a string")
    add_string_attribute(p.b, attributes, key, p.name, here(p))
    advance(p)


cdef Name read_denormal_mode(Parser* p) noexcept nogil:
    cdef Name mode = p.name
    if p.token != Token.WORD:
        expected(p, "a denormal mode")
    advance(p)
    return mode


cdef void read_denormal_environment(Parser* p, Attributes* attributes) noexcept nogil:
    """`(mode, float: mode)`, where either may be missing and a mode may be `results|operands`."""
    cdef Denormals* mode
    expect(p, Token.OPEN_PAREN)
    while True:
        mode = &attributes.f32_denormals if accept(p, Token.LABEL_NAME) else &attributes.denormals
        results = read_denormal_mode(p)
        mode[0] = denormal_mode(results, read_denormal_mode(p) if accept(p, Token.BAR) else results)
        if not accept(p, Token.COMMA):
            expect(p, Token.CLOSE_PAREN)
            return


cdef void read_attribute(Parser* p, Attributes* attributes, Claims* claims) noexcept nogil:
    if p.token == Token.STRING:
        read_string_attribute(p, attributes)
        return
    add_function_attribute(p.b, attributes, claims, attribute_of_token(p.token), here(p))
    if accept(p, Token.DENORMAL_FPENV):
        read_denormal_environment(p, attributes)
    elif accept(p, Token.ALIGN):
        accept(p, Token.EQUALS)
        attributes.alignment = read_alignment(p)
    else:
        skip_attribute(p)


cdef Attributes* named_group(Parser* p) noexcept nogil:
    return &(<Group*>entry_for(p.arena, &p.groups, &p.name, sizeof(Group))).attributes


cdef inline bint at_function_attribute(Parser* p) noexcept nogil:
    return p.token in (Token.GROUP, Token.STRING) or attribute_of_token(p.token)


cdef void read_function_attributes(Parser* p, Function* function) noexcept nogil:
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    while at_function_attribute(p):
        if p.token == Token.GROUP:
            function.groups.push(p.arena, named_group(p))
            advance(p)
        else:
            read_attribute(p, &function.attributes, &claims)


cdef void read_call_attributes(Parser* p, Call* call) noexcept nogil:
    cdef bint is_heeded = p.b.module.options.relocatable
    cdef Attributes own
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    while at_function_attribute(p):
        if p.token == Token.GROUP:
            call.unused_inputs |= named_group(p).unused_inputs if is_heeded else 0
            advance(p)
        else:
            memset(&own, 0, sizeof(own))
            read_attribute(p, &own, &claims)
            call.unused_inputs |= own.unused_inputs if is_heeded else 0


cdef void read_attribute_group(Parser* p) noexcept nogil:
    cdef Claims claims
    memset(&claims, 0, sizeof(claims))
    advance(p)
    if p.token != Token.GROUP:
        expected(p, "the number of an attribute group")
    group = named_group(p)
    advance(p)
    expect(p, Token.EQUALS)
    expect(p, Token.OPEN_BRACE)
    while not accept(p, Token.CLOSE_BRACE):
        # An unknown word passes, since each release of LLVM brings new ones.
        if p.token not in (Token.STRING, Token.WORD) and not attribute_of_token(p.token):
            expected(p, "an attribute or '}'")
        read_attribute(p, group, &claims)
