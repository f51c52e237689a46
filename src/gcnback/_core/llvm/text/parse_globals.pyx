from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.llvm.build.functions cimport declare_function, new_function
from gcnback._core.llvm.build.link.sources cimport comdat_named, define_comdat
from gcnback._core.llvm.build.linkage cimport declare_global, global_named, is_imported, is_local
from gcnback._core.llvm.build.names cimport Name, is_named
from gcnback._core.llvm.build.special_globals cimport keep_global, keeps_globals
from gcnback._core.llvm.build.state cimport (
    Function, Kind, Parameter, Symbol, Type, Value, c_string, is_aggregate, shown,
)
from gcnback._core.llvm.build.types cimport member_offset, pointer_type
from gcnback._core.llvm.build.variables cimport (
    Initial, Variable, begin_variable, build_alias, finish_variable, initialize_bytes,
    initialize_number, initialize_value,
)
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage, stated_linkage_text
from gcnback._core.llvm.text.forward cimport await_comdat
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_alignment, seek, skip_brackets, spelling,
)
from gcnback._core.llvm.text.parse_attributes cimport (
    read_convention, read_function_attributes, read_parameter_attributes, read_result,
)
from gcnback._core.llvm.text.parse_metadata cimport (
    read_function_attachments, read_variable_attachment,
)
from gcnback._core.llvm.text.parse_type cimport nest, read_data_type, read_space, read_type
from gcnback._core.llvm.text.parse_values cimport (
    accept_elements, begin_element, end_elements, read_bytes, read_constant,
)
from gcnback._core.llvm.text.state cimport Parser, definition_in, here
from gcnback._core.llvm.text.tokens cimport (
    Token, as_qualifier, attribute_of_token, cast_of_token, stated_linkage_of_token,
)
from gcnback._core.llvm.text.trivia cimport past_brackets
from gcnback._core.module.symbols cimport Visibility
from gcnback._core.support.errors cimport invalid, unsupported

# What may follow a linkage.
cdef struct Qualifiers:
    Visibility visibility
    bint is_externally_initialized


cdef Symbol* read_global_name(Parser* p) noexcept nogil:
    symbol = declare_global(p.b, &p.name, here(p))
    if p.name.length == 0:
        if p.name.hash < p.next_global_number:
            invalid(here(p), p.arena.format(
                "'@%s' is out of order: the next number is %u or more",
                shown(p.b, &p.name), p.next_global_number,
            ))
        p.next_global_number = p.name.hash + 1
    advance(p)
    return symbol


cdef StatedLinkage read_linkage(Parser* p, Qualifiers* qualifiers) noexcept nogil:
    qualifiers[0] = Qualifiers(Visibility.DEFAULT_VISIBILITY, False)
    cdef StatedLinkage linkage = StatedLinkage.NO_STATED_LINKAGE
    while (stated := stated_linkage_of_token(p.token)) or as_qualifier(p.token) >= 0:
        if p.token == Token.THREAD_LOCAL:
            unsupported(here(p), "'thread_local' variables are not supported")
        if linkage and stated or is_local(linkage) and p.token in (Token.HIDDEN, Token.PROTECTED):
            invalid(here(p), p.arena.format(
                "what is '%s' cannot also be '%s'", stated_linkage_text(linkage), spelling(p.token)
            ))
        if stated:
            linkage = stated
        elif p.token == Token.HIDDEN:
            qualifiers.visibility = Visibility.HIDDEN
        elif p.token == Token.PROTECTED:
            qualifiers.visibility = Visibility.PROTECTED
        qualifiers.is_externally_initialized |= p.token == Token.EXTERNALLY_INITIALIZED
        advance(p)
    return linkage


cdef void join_comdat(Parser* p, Symbol* owner, const Name* name, uint32_t position) noexcept nogil:
    await_comdat(p, name, position)
    owner.comdat = comdat_named(p.b, name)


cdef bint accept_placement(Parser* p, Symbol* owner) noexcept nogil:
    cdef uint32_t position = here(p)
    cdef bint is_section = p.token == Token.SECTION
    if p.token in (Token.SECTION, Token.PARTITION, Token.CODE_MODEL):
        advance(p)
        if is_section and p.token == Token.STRING and p.name.length:
            owner.section = c_string(p.b, &p.name)
        if not accept(p, Token.STRING):
            expected(p, "a string")
    elif not accept(p, Token.COMDAT):
        return False
    elif accept(p, Token.OPEN_PAREN):
        if p.token != Token.COMDAT_NAME:
            expected(p, "the name of a comdat")
        join_comdat(p, owner, &p.name, here(p))
        advance(p)
        expect(p, Token.CLOSE_PAREN)
    else:
        join_comdat(p, owner, &owner.name, position)
    return True


cdef void read_comdat(Parser* p) noexcept nogil:
    comdat = definition_in(p, &p.comdats, &p.name)
    if comdat.position:
        invalid(here(p), p.arena.format("the comdat '$%s' is defined twice", shown(p.b, &p.name)))
    comdat.position = here(p)
    advance(p)
    expect(p, Token.EQUALS)
    expect(p, Token.COMDAT)
    if p.token != Token.WORD or not (
        is_named(&p.name, "any") or is_named(&p.name, "exactmatch") or is_named(&p.name, "largest")
        or is_named(&p.name, "nodeduplicate") or is_named(&p.name, "samesize")
    ):
        expected(p, "the kind of a comdat")
    define_comdat(p.b, &comdat.name, c_string(p.b, &p.name))
    advance(p)


# Variables


cdef void read_variable(Parser* p) noexcept nogil:
    cdef Variable variable
    cdef Qualifiers qualifiers
    memset(&variable, 0, sizeof(Variable))
    variable.symbol = read_global_name(p)
    expect(p, Token.EQUALS)
    variable.linkage = read_linkage(p, &qualifiers)
    variable.symbol.visibility = qualifiers.visibility
    variable.space = read_space(p) if p.token == Token.ADDRSPACE else 0
    variable.is_externally_initialized = (
        accept(p, Token.EXTERNALLY_INITIALIZED) or qualifiers.is_externally_initialized
    )
    if p.token == Token.IFUNC:
        unsupported(here(p), "'ifunc' is not supported")
    if accept(p, Token.ALIAS):
        read_alias(p, variable.symbol, variable.linkage)
        return
    variable.is_constant = p.token == Token.CONSTANT
    if not (accept(p, Token.GLOBAL) or accept(p, Token.CONSTANT)):
        expected(p, "'global' or 'constant'")
    variable.type = read_data_type(p)
    if not is_imported(variable.linkage):
        variable.initial = coming_initializer(p)
    if begin_variable(p.b, &variable):
        read_initializer(p, &variable, variable.type, 0)
    elif keeps_globals(variable.list) and p.token == Token.OPEN_BRACKET:
        read_kept_globals(p)
    elif variable.initial:
        skip_initializer(p)
    read_variable_properties(p, &variable)
    finish_variable(p.b, &variable)


cdef void read_alias(Parser* p, Symbol* alias, StatedLinkage linkage) noexcept nogil:
    read_type(p)
    expect(p, Token.COMMA)
    if p.token == Token.GETELEMENTPTR or cast_of_token(p.token):
        unsupported(here(p), "an 'alias' of an expression is not supported")
    type = read_type(p)
    if p.token != Token.GLOBAL_NAME:
        expected(p, "the name of a global")
    build_alias(p.b, alias, linkage, global_named(p.b, &p.name), type, here(p))
    advance(p)


cdef Initial coming_initializer(Parser* p) noexcept nogil:
    if p.token == Token.UNDEF or p.token == Token.POISON:
        return Initial.INITIALLY_UNDEFINED
    if p.token == Token.ZEROINITIALIZER:
        return Initial.INITIALLY_BLANK
    if p.token in (Token.NULL_POINTER, Token.FALSE, Token.FLOAT_LITERAL) or (
        p.token == Token.INTEGER and p.number == 0
    ):
        return Initial.INITIALLY_ZERO
    return Initial.INITIALLY_OTHER


cdef bint accept_blank(Parser* p) noexcept nogil:
    return accept(p, Token.ZEROINITIALIZER) or accept(p, Token.UNDEF) or accept(p, Token.POISON)


cdef void read_kept_globals(Parser* p) noexcept nogil:
    """Only the names matter, so the casts around them are not built."""
    cdef const char* end = past_brackets(p.start)
    while p.token != Token.END and (end == NULL or p.start < end):
        if p.token == Token.GLOBAL_NAME:
            keep_global(p.b, global_named(p.b, &p.name), here(p))
        advance(p)
    if end == NULL:
        expected(p, "']'")


cdef void skip_initializer(Parser* p) noexcept nogil:
    if p.token == Token.OPEN_BRACKET:
        skip_brackets(p)
    elif not accept_blank(p):
        expect(p, Token.ZEROINITIALIZER)


cdef void read_initializer(
    Parser* p, Variable* variable, Type* type, uint64_t offset
) noexcept nogil:
    """Aggregates are not flattened, so they may be of any length."""
    cdef uint32_t i
    if accept_blank(p):
        return
    if p.token == Token.C:
        text = read_bytes(p, type)
        initialize_bytes(variable, offset, &text)
    elif is_aggregate(type) and accept_elements(p, type):
        nest(p)
        for i in range(type.count):
            member = begin_element(p, type, i)
            read_initializer(p, variable, member, offset + member_offset(type, i))
        p.nesting -= 1
        end_elements(p, type)
    elif p.token == Token.INTEGER and type.kind == Kind.INTEGER and type.bits <= 64:
        initialize_number(variable, offset, type.bits, p.number)
        advance(p)
    else:
        initialize_value(p.b, variable, offset, Value(type, read_constant(p, type)))


cdef void read_variable_properties(Parser* p, Variable* variable) noexcept nogil:
    while p.token == Token.ATTACHMENT or accept(p, Token.COMMA):
        if p.token == Token.ATTACHMENT:
            read_variable_attachment(p, variable.symbol)
        elif accept(p, Token.ALIGN):
            variable.alignment = read_alignment(p)
        elif attribute_of_token(p.token):
            advance(p)
        elif not accept_placement(p, variable.symbol):
            expected(p, "'align' or another property of a variable")
    accept(p, Token.GROUP)


# Functions


cdef void read_function(Parser* p) noexcept nogil:
    cdef bint is_defined = p.token == Token.DEFINE
    cdef Qualifiers qualifiers
    advance(p)
    read_function_attachments(p, NULL)
    function = new_function(p.b, read_linkage(p, &qualifiers), is_defined)
    function.convention = read_convention(p)
    result = read_result(p, &function.result)
    if p.token != Token.GLOBAL_NAME:
        expected(p, "the name of a function")
    symbol = read_global_name(p)
    symbol.visibility = qualifiers.visibility
    cdef bint is_variadic = read_parameters(p)
    declare_function(p.b, function, symbol, result, &p.parameters, is_variadic)
    read_function_properties(p, function)
    if is_defined:
        read_function_attachments(p, symbol)
        skip_body(p, function)


cdef bint read_parameters(Parser* p) noexcept nogil:
    """Leaves them in the parser, and says whether `...` ends them."""
    cdef bint is_variadic = False
    cdef Parameter parameter
    p.parameters.size = 0
    expect(p, Token.OPEN_PAREN)
    while p.token != Token.CLOSE_PAREN and not is_variadic:
        if p.parameters.size:
            expect(p, Token.COMMA)
        is_variadic = accept(p, Token.DOTS)
        if not is_variadic:
            read_parameter(p, &parameter)
            p.parameters.push(p.arena, parameter)
    expect(p, Token.CLOSE_PAREN)
    return is_variadic


cdef void read_parameter(Parser* p, Parameter* parameter) noexcept nogil:
    memset(parameter, 0, sizeof(Parameter))
    parameter.position = here(p)
    parameter.type = read_type(p)
    read_parameter_attributes(p, parameter)
    parameter.name, parameter.is_named = p.name, p.token == Token.LOCAL_NAME
    accept(p, Token.LOCAL_NAME)


cdef void read_function_properties(Parser* p, Function* function) noexcept nogil:
    if not accept(p, Token.UNNAMED_ADDR):
        accept(p, Token.LOCAL_UNNAMED_ADDR)
    if p.token == Token.ADDRSPACE:
        function.symbol.type = pointer_type(p.b, read_space(p))
    read_function_attributes(p, function)
    while accept_placement(p, function.symbol):
        read_function_attributes(p, function)
    if p.token in (Token.GC, Token.PREFIX, Token.PROLOGUE, Token.PERSONALITY):
        unsupported(here(p), p.arena.format("'%s' is not supported", spelling(p.token)))


cdef void skip_body(Parser* p, Function* function) noexcept nogil:
    """If it has no end, the outline stops here, and reading the body finds what is wrong."""
    if p.token != Token.OPEN_BRACE:
        expect(p, Token.OPEN_BRACE)
    end = past_brackets(p.start)
    p.b.source.is_cut_short = end == NULL
    function.body_start = p.start - p.text
    function.body_end = 0 if end == NULL else end - p.text
    seek(p, p.text_end if end == NULL else end)
