from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Node
from gcnback._core.llvm.build.body.control cimport (
    add_case, add_incoming, begin_switch, branch_target, build_branch, build_jump, build_phi,
    build_return, build_switch, build_unreachable, label_of, misplaced_phi,
)
from gcnback._core.llvm.build.body.function cimport (
    begin_body, begin_instruction, begin_label, define_parameter, finish_body,
)
from gcnback._core.llvm.build.body.locals cimport define_local
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Function, Local, Type, Value, shown
from gcnback._core.llvm.build.symbol_table cimport begin_table
from gcnback._core.llvm.build.types cimport no_value
from gcnback._core.llvm.build.vocabulary cimport FAST_MATH
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, pass_assigned, refuse_foreign_word, seek,
)
from gcnback._core.llvm.text.parse_instructions cimport read_instruction
from gcnback._core.llvm.text.parse_metadata cimport accept_attachments
from gcnback._core.llvm.text.parse_type cimport read_data_type, read_type
from gcnback._core.llvm.text.parse_values cimport read_constant, read_flags, read_typed, read_value
from gcnback._core.llvm.text.state cimport Parser, here, local_named
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.support.errors cimport invalid

cdef enum:
    BYTES_PER_NAME = 48  # in a typical body
    BYTES_PER_NODE = 24  # counting those that passes make


cdef void read_body(Parser* p, Function* function) noexcept nogil:
    cdef size_t length = function.body_end - function.body_start if function.body_end else 0
    p.next_number = 0
    begin_table(p.arena, &p.locals, function.parameters.size + length // BYTES_PER_NAME)
    begin_body(p.b, function, length // BYTES_PER_NODE)
    define_parameters(p, function)
    seek(p, p.text + function.body_start + 1)
    while p.b.entry == NULL or p.token != Token.CLOSE_BRACE:
        read_block(p)
    if p.cursor != p.text + function.body_end:
        invalid(here(p), p.arena.format("the braces of @%s do not match", function.dag.name))
    finish_body(p.b)


# Names


cdef inline Name next_number(Parser* p) noexcept nogil:
    return Name(NULL, 0, p.next_number)


cdef inline void count_name(Parser* p, const Name* name, uint32_t position) noexcept nogil:
    if name.length:
        return
    if name.hash < p.next_number:
        invalid(position, p.arena.format(
            "'%%%s' is out of order: the next number is %u or more", shown(p.b, name), p.next_number
        ))
    p.next_number = name.hash + 1


cdef void define_parameters(Parser* p, Function* function) noexcept nogil:
    cdef uint32_t i
    for i in range(function.parameters.size):
        parameter = &function.parameters[i]
        if not parameter.is_named:
            parameter.name = next_number(p)
        define_parameter(p.b, parameter, local_named(p, &parameter.name))
        count_name(p, &parameter.name, parameter.position)


cdef Local* read_label(Parser* p) noexcept nogil:
    if p.token != Token.LOCAL_NAME:
        expected(p, "the name of a block")
    local = local_named(p, &p.name)
    advance(p)
    return local


# Blocks


cdef void begin_block(Parser* p) noexcept nogil:
    cdef bint is_labelled = p.token == Token.LABEL_NAME
    cdef Name name = p.name if is_labelled else next_number(p)
    if p.token in (Token.DEFINE, Token.DECLARE, Token.ATTRIBUTES, Token.END):
        expected(p, p.arena.format("'}' to close @%s", p.b.dag.name))
    begin_label(p.b, local_named(p, &name), here(p))
    count_name(p, &name, here(p))
    if is_labelled:
        advance(p)


cdef void read_block(Parser* p) noexcept nogil:
    cdef bint takes_phis = True, is_named
    cdef uint32_t position
    cdef Name name
    begin_block(p)
    while True:
        position = here(p)
        begin_instruction(p.b, position)
        is_named = p.token == Token.LOCAL_NAME
        if is_named:
            name = p.name
            pass_assigned(p)
        elif accept_terminator(p):
            accept_attachments(p)
            return
        else:
            name = next_number(p)
        if p.token != Token.PHI:
            takes_phis = False
            result = read_instruction(p)
        else:
            result = read_phi(p, local_named(p, &name), takes_phis)
        accept_attachments(p)
        if result.type != p.b.void_type:
            define_local(p.b, local_named(p, &name), result, position)
            count_name(p, &name, position)
        elif is_named:
            invalid(position, p.arena.format(
                "this instruction has no result to call '%%%s'", shown(p.b, &name)
            ))


cdef Value read_phi(Parser* p, const Local* local, bint is_in_place) noexcept nogil:
    if not is_in_place:
        misplaced_phi(p.b, local)
    advance(p)
    cdef uint32_t flags = read_flags(p, FAST_MATH)
    result = build_phi(p.b, read_data_type(p), local, flags)
    if p.token == Token.OPEN_BRACKET:
        read_incoming(p, result.type)
        while accept(p, Token.COMMA):
            read_incoming(p, result.type)
    return result


cdef void read_incoming(Parser* p, Type* type) noexcept nogil:
    cdef Local* local = NULL
    cdef Node** parts = NULL
    expect(p, Token.OPEN_BRACKET)
    cdef uint32_t position = here(p)
    if p.token == Token.LOCAL_NAME:
        local = local_named(p, &p.name)
        advance(p)
    else:
        parts = read_constant(p, type)
    expect(p, Token.COMMA)
    cdef uint32_t label_position = here(p)
    label = label_of(p.b, read_label(p), label_position)
    add_incoming(p.b, label, local, parts, position)
    expect(p, Token.CLOSE_BRACKET)


# Terminators


cdef bint accept_terminator(Parser* p) noexcept nogil:
    if accept(p, Token.BR):
        read_branch(p)
    elif accept(p, Token.RET):
        type = read_type(p)
        build_return(
            p.b, no_value(p.b) if type == p.b.void_type else Value(type, read_value(p, type))
        )
    elif accept(p, Token.SWITCH):
        read_switch(p)
    elif accept(p, Token.UNREACHABLE):
        build_unreachable(p.b)
    elif p.token == Token.LABEL_NAME or p.token == Token.CLOSE_BRACE:
        expected(p, p.arena.format(
            "a terminator, such as 'br' or 'ret', to end '%%%s'", shown(p.b, &p.b.label.local.name)
        ))
    else:
        return False
    return True


cdef Block* read_target(Parser* p) noexcept nogil:
    expect(p, Token.LABEL)
    cdef uint32_t position = here(p)
    return branch_target(p.b, read_label(p), position)


cdef void read_branch(Parser* p) noexcept nogil:
    if p.token == Token.LABEL:
        build_jump(p.b, read_target(p))
        return
    condition = read_typed(p)
    expect(p, Token.COMMA)
    yes = read_target(p)
    expect(p, Token.COMMA)
    build_branch(p.b, condition, yes, read_target(p))


cdef void read_switch(Parser* p) noexcept nogil:
    cdef uint32_t position
    value = read_typed(p)
    expect(p, Token.COMMA)
    switch = begin_switch(p.b, value, read_target(p))
    expect(p, Token.OPEN_BRACKET)
    while not accept(p, Token.CLOSE_BRACKET):
        position = here(p)
        value.type = read_type(p)
        if p.token not in (Token.INTEGER, Token.TRUE, Token.FALSE):
            refuse_foreign_word(p)
            expected(p, "an integer as a case")
        value.parts = read_constant(p, value.type)
        expect(p, Token.COMMA)
        add_case(p.b, switch, value, read_target(p), position)
    build_switch(p.b, switch)
