from gcnback._core.llvm.build.libraries cimport add_library
from gcnback._core.llvm.build.linkage cimport global_named
from gcnback._core.llvm.build.module cimport begin_source
from gcnback._core.llvm.build.names cimport Name, past_blanks
from gcnback._core.llvm.build.state cimport Symbol, shown
from gcnback._core.llvm.build.symbol_table cimport SymbolTable, find_entry
from gcnback._core.llvm.text.forward cimport metadata_definition
from gcnback._core.llvm.text.lexer cimport advance, expected, seek, skip_brackets
from gcnback._core.llvm.text.parse_metadata cimport deliver_metadata, read_metadata_definition
from gcnback._core.llvm.text.parse_module cimport (
    build_text_body, not_an_entity, open_text, read_entity,
)
from gcnback._core.llvm.text.parse_type cimport check_types_are_defined
from gcnback._core.llvm.text.state cimport Definition, Parser, definition_in, here
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid

# Its positions are those that the library has by itself.
cdef struct TextListing:
    const char* text
    const char* text_end
    SymbolTable globals
    Vec[Definition] numbered_metadata
    Vec[uint32_t] other_entities  # Types, attributes and the like need a builder.

# A library within one compile.
cdef struct TextLibrary:
    Parser parser  # It comes first, so that this serves as the front end of a Source.
    const TextListing* listing
    uint32_t base


# Listing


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


cdef void skip_entity(Parser* p) noexcept nogil:
    advance(p)
    while not begins_entity(p):
        step(p)


cdef void list_text_global(Parser* p, TextListing* listing) noexcept nogil:
    cdef uint32_t position = here(p)
    while p.token != Token.GLOBAL_NAME:
        step(p)
    entry = definition_in(p, &listing.globals, &p.name)
    if entry.position:
        invalid(here(p), p.arena.format("'@%s' is defined twice", shown(p.b, &p.name)))
    entry.position = position
    skip_entity(p)


cdef void list_numbered_metadata(Parser* p, TextListing* listing) noexcept nogil:
    cdef Definition definition = Definition(p.name, NULL, 0)
    read_metadata_definition(p)
    definition.position = metadata_definition(p, &definition.name)[0]
    listing.numbered_metadata.push(p.arena, definition)


cdef const void* list_text_library(Arena* arena, const char* text, uint32_t length) noexcept nogil:
    cdef Builder* for_messages = arena.make[Builder]()
    cdef TextListing* listing = arena.make[TextListing]()
    for_messages.arena = arena
    p = open_text(for_messages, text, length, 0)
    listing.text, listing.text_end = p.text, p.text_end
    cdef const char* first = p.start
    while p.token != Token.END:
        if p.token in (Token.DEFINE, Token.DECLARE, Token.GLOBAL_NAME):
            list_text_global(p, listing)
        elif p.token == Token.METADATA_NAME and p.name.length == 0:
            list_numbered_metadata(p, listing)
        elif begins_entity(p):
            listing.other_entities.push(arena, here(p))
            skip_entity(p)
        else:
            not_an_entity(p, p.start == first)
    return listing


# Linking


cdef void add_text_library(Builder* b, const void* listing, uint32_t base) noexcept nogil:
    cdef TextLibrary* library = b.arena.make[TextLibrary]()
    library.listing, library.base = <const TextListing*>listing, base
    p = &library.parser
    p.b, p.arena = b, b.arena
    p.text, p.text_end = library.listing.text - base, library.listing.text_end
    source = begin_source(b, library, True)
    source.build_body = build_text_body
    source.find, source.declare = find_in_text, declare_from_text
    add_library(b)


cdef void read_listed_entity(TextLibrary* library, uint32_t position) noexcept nogil:
    p = &library.parser
    p.b.dag.position = library.base + position
    seek(p, library.listing.text + position - 1)
    read_entity(p, False)


cdef void bind_text_library(TextLibrary* library) noexcept nogil:
    """A compile that uses nothing of the library is spared this."""
    cdef const TextListing* listing = library.listing
    cdef const Definition* definition
    cdef uint32_t i
    p = &library.parser
    for i in range(listing.numbered_metadata.size):
        definition = &listing.numbered_metadata.items[i]
        metadata_definition(p, &definition.name)[0] = library.base + definition.position
    seek(p, p.text_end)
    for i in range(listing.other_entities.size):
        read_listed_entity(library, listing.other_entities.items[i])
        if not begins_entity(p):
            not_an_entity(p, False)
    check_types_are_defined(p)
    p.has_outline = True
    deliver_metadata(p)


cdef Symbol* find_in_text(void* front_end, const Name* name) noexcept nogil:
    library = <TextLibrary*>front_end
    if find_entry(&library.listing.globals, name) == NULL:
        return NULL
    if not library.parser.has_outline:
        bind_text_library(library)
    return global_named(library.parser.b, name)


cdef void declare_from_text(void* front_end, Symbol* symbol) noexcept nogil:
    """The parser may be in the middle of a body, to which it returns."""
    library = <TextLibrary*>front_end
    p = &library.parser
    cdef const char* resume = p.start
    entry = <const Definition*>find_entry(&library.listing.globals, &symbol.name)
    if entry == NULL:
        return
    p.next_global_number = 0
    read_listed_entity(library, entry.position)
    deliver_metadata(p)
    seek(p, resume)
