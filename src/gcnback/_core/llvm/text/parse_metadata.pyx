"""Most metadata is debug information, so a definition is only located and passed over.

A node is decoded when the builder wants it, and only once.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.llvm.build.body.function cimport locate_instruction
from gcnback._core.llvm.build.metadata cimport (
    add_named_metadata, attach_to_global, attach_to_instruction, first_string, needs_node,
)
from gcnback._core.llvm.build.names cimport Name, first_of, is_digit, is_named, past_number
from gcnback._core.llvm.build.state cimport (
    MAX_NESTING, Kind, Metadata, MetadataKind, Symbol, is_float, is_scalar, shown,
)
from gcnback._core.llvm.build.symbol_table cimport Entry, entry_for
from gcnback._core.llvm.build.types cimport too_deep
from gcnback._core.llvm.build.vocabulary cimport Key, as_argument_note, as_module_flag, key_named
from gcnback._core.llvm.text.forward cimport await_metadata, metadata_definition
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, pass_assigned, seek, skip_brackets,
)
from gcnback._core.llvm.text.literals cimport float_literal
from gcnback._core.llvm.text.parse_debug cimport read_debug_node
from gcnback._core.llvm.text.parse_type cimport read_type
from gcnback._core.llvm.text.state cimport Deferred, Parser, here
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.llvm.text.trivia cimport past_brackets
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport invalid

cdef struct Decoded:
    Name name
    Entry* next
    Metadata node


cdef void skip_metadata(Parser* p) noexcept nogil:
    if p.token != Token.BANG and p.token != Token.METADATA_NAME:
        expected(p, "metadata")
    cdef bint is_bare = p.token == Token.BANG
    cdef bint is_numbered = not is_bare and p.name.length == 0
    if is_numbered:
        await_metadata(p, p.start)
    advance(p)
    if is_numbered or is_bare and accept(p, Token.STRING):
        return
    cdef Token opening = Token.OPEN_BRACE if is_bare else Token.OPEN_PAREN
    if p.token == opening:
        skip_brackets(p)
    else:
        expect(p, opening)


cdef void skip_value(Parser* p) noexcept nogil:
    while p.token not in (Token.COMMA, Token.CLOSE_PAREN, Token.CLOSE_BRACE, Token.END):
        if p.token in (Token.OPEN_PAREN, Token.OPEN_BRACKET, Token.OPEN_BRACE):
            skip_brackets(p)
        elif accept(p, Token.OPEN_ANGLE):
            while p.token != Token.END and not accept(p, Token.CLOSE_ANGLE):
                advance(p)
        else:
            advance(p)


cdef void read_metadata_definition(Parser* p) noexcept nogil:
    cdef uint32_t* definition = metadata_definition(p, &p.name)
    cdef Key key = key_named(&p.name) if p.name.length else Key.NO_KEY
    if definition[0] and p.name.length == 0:
        invalid(here(p), p.arena.format("the metadata '!%s' is defined twice", shown(p.b, &p.name)))
    pass_assigned(p)
    accept(p, Token.DISTINCT)
    definition[0] = here(p)
    cdef const char* start = p.start
    cdef bint is_tuple = p.token == Token.BANG
    defer_metadata(p, NULL, key, start)
    skip_metadata(p)
    if is_tuple:
        await_operands(p, start + 1)


cdef void await_operands(Parser* p, const char* at) noexcept nogil:
    """Those of a well-bracketed tuple, as far as its line goes."""
    while (at := first_of(at, c'!', c'"', c'}', c';', c'/', c'\n', c'\0')) < p.start:
        if at[0] == c'!':
            at = await_metadata(p, at) if is_digit(at[1]) else at + 1
        elif at[0] == c'"':
            at = first_of(at + 1, c'"', c'\0') + 1
        else:
            return


# Attachments


cdef inline Key pass_attachment(Parser* p) noexcept nogil:
    cdef Key key = key_named(&p.name) if not is_named(&p.name, "dbg") else Key.NO_KEY
    if is_digit(p.node[1]):
        await_metadata(p, p.node)
    advance(p)
    return key


cdef inline void read_location(Parser* p) noexcept nogil:
    cdef const char* end = p.cursor
    if is_digit(p.node[1]):
        await_metadata(p, p.node)
    locate_instruction(p.b, read_debug_node(p, p.node))
    seek(p, end)


cdef void read_instruction_attachments(Parser* p) noexcept nogil:
    while p.token == Token.ATTACHMENT:
        text = p.node
        if p.b.has_lines and is_named(&p.name, "dbg"):
            read_location(p)
        elif key := pass_attachment(p):
            attach_to_instruction(p.b, key, decode_metadata(p, text) if needs_node(key) else NULL)


cdef void read_variable_attachment(Parser* p, Symbol* variable) noexcept nogil:
    text = p.node
    defer_metadata(p, variable, pass_attachment(p), text)


cdef void read_function_attachments(Parser* p, Symbol* function) noexcept nogil:
    while p.token == Token.METADATA_NAME:
        key = key_named(&p.name)
        advance(p)
        if function != NULL:
            defer_metadata(p, function, key, p.start)
        skip_metadata(p)


cdef inline void defer_metadata(Parser* p, Symbol* owner, Key key, const char* text) noexcept nogil:
    if key:
        p.deferred.push(p.arena, Deferred(owner, key, text))


cdef void deliver_metadata(Parser* p) noexcept nogil:
    for deferred in p.deferred:
        key = deferred.key
        if key == Key.LLVM_MODULE_FLAGS:
            deliver_module_flags(p, deferred.node)
        elif key == Key.DBG:
            deliver_subprogram(p, deferred.owner, deferred.node)
        elif deferred.owner == NULL:
            add_named_metadata(p.b, key, decode_metadata(p, deferred.node))
        elif not describes_plain_arguments(p, key, deferred.node):
            attach_to_global(p.b, deferred.owner, key, decode_metadata(p, deferred.node))
    p.deferred.size = 0


cdef void deliver_subprogram(Parser* p, Symbol* owner, const char* text) noexcept nogil:
    cdef const char* resume = p.start
    if owner != NULL and p.b.module.options.line_tables:
        owner.function.subprogram = read_debug_node(p, text)
        seek(p, resume)


# Nearly every module has the next two, and nearly all of either says nothing. Decoding them whole
# took 1% of a small compile, so a look at their text comes first.

cdef bint describes_plain_arguments(Parser* p, Key key, const char* text) noexcept nogil:
    """Opaque types and their access have an underscore, and no other qualifier has a p."""
    if as_argument_note(key) < 0 or key == Key.KERNEL_ARG_NAME:
        return False
    text = p.text + definition_position(p, text) - 1
    if key == Key.KERNEL_ARG_TYPE_QUAL:
        return first_of(text, c'p', c'\\', c'}', c'\0')[0] == c'}'
    return first_of(text, c'_', c'\\', c'}', c'\0')[0] == c'}'


cdef void deliver_module_flags(Parser* p, const char* text) noexcept nogil:
    cdef const char* resume = p.start
    seek(p, text)
    expect(p, Token.BANG)
    expect(p, Token.OPEN_BRACE)
    while p.token != Token.CLOSE_BRACE:
        deliver_module_flag(p, p.text + definition_position(p, p.start) - 1)
        skip_metadata(p)
        accept(p, Token.COMMA)
    seek(p, resume)


cdef void deliver_module_flag(Parser* p, const char* text) noexcept nogil:
    """A flag is `!{i32 behaviour, !"name", value}`."""
    cdef const char* resume = p.start
    text = first_of(text, c'"', c'}', c'\0')
    if text[0] != c'"':
        return
    cdef Name name = Name(text + 1, first_of(text + 1, c'"', c'\0') - text - 1, 0)
    key = key_named(&name)
    if as_module_flag(key) >= 0:
        seek(p, text)
        advance(p)
        expect(p, Token.COMMA)
        add_named_metadata(p.b, key, decode_metadata(p, p.start))
        seek(p, resume)


# Decoding


cdef uint32_t definition_position(Parser* p, const char* text) noexcept nogil:
    cdef Name name = Name(NULL, 0, 0)
    cdef uint32_t position = text - p.text + 1
    if text[0] == c'!' and is_digit(text[1]):
        past_number(text + 1, &name.hash)
        return metadata_definition(p, &name)[0] or position
    return position


cdef Metadata* node_at(Parser* p, const char* text, Vec[Metadata*]* pending) noexcept nogil:
    """One that is new is left pending."""
    cdef uint32_t position = definition_position(p, text)
    cdef Name name = Name(NULL, 0, position)
    node = &(<Decoded*>entry_for(p.arena, &p.decoded_metadata, &name, sizeof(Decoded))).node
    if not node.position:
        node.position = position
        pending.push(p.arena, node)
    return node


cdef const Metadata* decode_metadata(Parser* p, const char* text) noexcept nogil:
    """A worklist takes the place of recursion, since tuples may nest to any depth."""
    cdef Vec[Metadata*] pending
    cdef const char* resume = p.start
    memset(&pending, 0, sizeof(pending))
    root = node_at(p, text, &pending)
    if pending.size:
        while pending.size:
            decode_node(p, pending.pop(), &pending)
        seek(p, resume)
    return root


cdef Name read_first_string(Parser* p) noexcept nogil:
    return first_string(decode_metadata(p, p.start))


cdef void decode_node(Parser* p, Metadata* node, Vec[Metadata*]* pending) noexcept nogil:
    seek(p, p.text + node.position - 1)
    node.text = Name(p.start, p.cursor - p.start, 0)
    if p.token == Token.METADATA_NAME or p.token == Token.NULL_POINTER:
        return
    if not accept(p, Token.BANG):
        decode_value(p, node)
    elif p.token == Token.STRING:
        node.kind, node.text = MetadataKind.STRING_METADATA, p.name
    else:
        nest_within_limit(p, node)
        node.kind = MetadataKind.TUPLE_METADATA
        expect(p, Token.OPEN_BRACE)
        while p.token != Token.CLOSE_BRACE:
            if node.operands.size:
                expect(p, Token.COMMA)
            node.operands.push(p.arena, node_at(p, p.start, pending))
            skip_value(p)


cdef void nest_within_limit(Parser* p, const Metadata* node) noexcept nogil:
    """A tuple within another is scanned once for each level, so the work needs a bound."""
    cdef const char* end = past_brackets(p.start) if p.token == Token.OPEN_BRACE else NULL
    if end != NULL:
        p.decoded_bytes += end - p.start
    if p.decoded_bytes > <size_t>MAX_NESTING * (p.text_end - p.text):
        too_deep(p.b, node.position)


cdef void decode_value(Parser* p, Metadata* node) noexcept nogil:
    node.type = read_type(p)
    node.position, node.text = here(p), Name(p.start, p.cursor - p.start, 0)
    if node.type.kind == Kind.INTEGER and p.token in (Token.INTEGER, Token.TRUE, Token.FALSE):
        node.kind = MetadataKind.INTEGER_METADATA
        node.bits = p.number if p.token == Token.INTEGER else p.token == Token.TRUE
        node.bits &= ones(min(node.type.bits, 64U))
    elif is_scalar(node.type) and is_float(node.type) and p.token == Token.FLOAT_LITERAL:
        node.kind, node.bits = MetadataKind.FLOAT_METADATA, float_literal(p, node.type)
