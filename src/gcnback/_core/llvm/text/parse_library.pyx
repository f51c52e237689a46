from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.linkage cimport global_named
from gcnback._core.llvm.build.names cimport past_blanks
from gcnback._core.llvm.build.state cimport shown
from gcnback._core.llvm.text.lexer cimport advance, expected, seek, skip_brackets
from gcnback._core.llvm.text.parse_globals cimport read_function, read_variable
from gcnback._core.llvm.text.parse_metadata cimport deliver_metadata
from gcnback._core.llvm.text.state cimport definition_in, here
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.support.errors cimport invalid


cdef void step(Parser* p) noexcept nogil:
    if p.token == Token.BAD or p.token == Token.END:
        expected(p, "the rest of a global")
    if p.token in (Token.OPEN_PAREN, Token.OPEN_BRACKET, Token.OPEN_BRACE):
        skip_brackets(p)
    else:
        advance(p)


cdef bint begins_entity(const Parser* p) noexcept nogil:
    if p.token in (Token.GLOBAL_NAME, Token.LOCAL_NAME, Token.METADATA_NAME, Token.COMDAT_NAME):
        return past_blanks(p.cursor)[0] == c'='
    return p.token in (
        Token.END, Token.DEFINE, Token.DECLARE, Token.ATTRIBUTES, Token.TARGET,
        Token.SOURCE_FILENAME, Token.MODULE,
    )


cdef void index_global(Parser* p) noexcept nogil:
    cdef uint32_t position = here(p)
    while p.token != Token.GLOBAL_NAME:
        step(p)
    entry = definition_in(p, &p.unread_globals, &p.name)
    if entry.position:
        invalid(here(p), p.arena.format("'@%s' is defined twice", shown(p.b, &p.name)))
    entry.position = position
    advance(p)
    while not begins_entity(p):
        step(p)


cdef Symbol* find_in_text(void* parser, const Name* name) noexcept nogil:
    p = <Parser*>parser
    return global_named(p.b, name) if definition_in(p, &p.unread_globals, name).position else NULL


cdef void declare_from_text(void* parser, Symbol* symbol) noexcept nogil:
    """The parser may be in the middle of a body, to which it returns."""
    p = <Parser*>parser
    cdef const char* resume = p.start
    cdef uint32_t position = definition_in(p, &p.unread_globals, &symbol.name).position
    if not position:
        return
    p.b.dag.position, p.next_global_number = position, 0
    seek(p, p.text + position - 1)
    if p.token == Token.GLOBAL_NAME:
        read_variable(p)
    else:
        read_function(p)
    deliver_metadata(p)
    seek(p, resume)
