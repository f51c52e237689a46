"""The result is that of `llvm-link --only-needed --internalize`, but nothing is copied: a global of
a library is declared when something first names it, and a body is built once it is required.

A name that is not local stands for the definition in the sources, or else in the first library that
has one. What comes from a library is internal to the object.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, strlen

from gcnback._core.dag.node cimport Dag
from gcnback._core.llvm.build.abi.control_constants cimport supply_control_constant
from gcnback._core.llvm.build.link.sources cimport has_several_sources, shared_symbol
from gcnback._core.llvm.build.names cimport PADDING, Name, hashed
from gcnback._core.llvm.build.state cimport MAX_NESTING, Source, c_string, shown
from gcnback._core.llvm.build.symbol_table cimport Entry, entry_for
from gcnback._core.llvm.build.variables cimport resolve_mentions
from gcnback._core.llvm.build.vocabulary cimport Key, key_text
from gcnback._core.support.errors cimport invalid, unsupported

# What the builder had in hand before it turned to the outline of a library.
cdef struct Interrupted:
    Source* source
    Dag* dag
    uint32_t position


cdef Interrupted turn_to(Builder* b, Source* library) noexcept nogil:
    cdef Interrupted before = Interrupted(b.source, b.dag, b.dag.position)
    b.source, b.dag = library, b.outline
    return before


cdef void turn_back(Builder* b, Interrupted before) noexcept nogil:
    b.source, b.dag = before.source, before.dag
    b.dag.position = before.position


cdef Name padded_name(Builder* b, const char* text) noexcept nogil:
    cdef size_t length = strlen(text)
    return hashed(<const char*>memcpy(b.arena.make[char](length + PADDING), text, length), length)


cdef void refuse_list(Builder* b, Key list) noexcept nogil:
    name = padded_name(b, key_text(list))
    if b.source.find(b.source.front_end, &name) != NULL:
        unsupported(b.dag.position, b.arena.format("a library cannot have '@%s'", name.text))


cdef void add_library(Builder* b) noexcept nogil:
    refuse_list(b, Key.LLVM_GLOBAL_CTORS)
    refuse_list(b, Key.LLVM_GLOBAL_DTORS)
    b.libraries.push(b.arena, b.source)


# Finding definitions


cdef bint has_definition(Builder* b, const Symbol* symbol) noexcept nogil:
    if symbol.function != NULL:
        return symbol.function.is_defined
    if symbol.variable:
        return not b.module.globals[symbol.variable - 1].is_external
    return symbol.aliasee != NULL


cdef inline Symbol* in_sources(Builder* b, const Name* name) noexcept nogil:
    """It may give NULL, or a symbol that is not declared."""
    if has_several_sources(b):
        return shared_symbol(b, name)
    return <Symbol*>entry_for(b.arena, &b.main.globals, name, sizeof(Symbol))


cdef void declare(Builder* b, Source* source, Symbol* symbol) noexcept nogil:
    if source.is_library and symbol.type == NULL:
        before = turn_to(b, source)
        source.declare(source.front_end, symbol)
        turn_back(b, before)


cdef Symbol* exported(Builder* b, Source* source, const Name* name) noexcept nogil:
    """Gives NULL unless the source defines it for others."""
    cdef Symbol* symbol
    if source.is_library:
        before = turn_to(b, source)
        symbol = source.find(source.front_end, name)
        turn_back(b, before)
    else:
        symbol = in_sources(b, name)
    if symbol == NULL:
        return NULL
    declare(b, source, symbol)
    return symbol if has_definition(b, symbol) and not symbol.is_local else NULL


cdef Symbol* prevailing(Builder* b, Source** source, Symbol* symbol) noexcept nogil:
    """Sets the source to that of the result."""
    declare(b, source[0], symbol)
    if symbol.type == NULL or symbol.name.length == 0 or symbol.is_local:
        return symbol
    if (found := exported(b, b.main, &symbol.name)) != NULL:
        source[0] = b.main
        return found
    for library in b.libraries:
        if (found := exported(b, library, &symbol.name)) != NULL:
            source[0] = library
            return found
    return shared_symbol(b, &symbol.name) if symbol.is_superseded else symbol


cdef Symbol* find_definition(Builder* b, Symbol* symbol) noexcept nogil:
    cdef Source* source = b.source
    for _ in range(<int>MAX_NESTING):
        symbol = prevailing(b, &source, symbol)
        if symbol.aliasee == NULL:
            return symbol
        symbol = symbol.aliasee
    invalid(b.dag.position, b.arena.format(
        "the alias '@%s' leads to no definition", shown(b, &symbol.name)
    ))
    return NULL


cdef Symbol* link_symbol(Builder* b, Symbol* symbol) noexcept nogil:
    if symbol.definition == NULL:
        symbol.definition = find_definition(b, symbol)
        symbol.definition.definition = symbol.definition  # It may come back, from any source.
    found = symbol.definition
    if found.variable and b.function != NULL and not has_definition(b, found):
        supply_control_constant(b, found)
    return found


cdef void resolve_library_mentions(Builder* b) noexcept nogil:
    """One library's may name variables of another, which have mentions of their own."""
    cdef bint is_settled = False
    while not is_settled:
        is_settled = True
        for library in b.libraries:
            if library.resolved_mentions < library.mentions.size:
                is_settled = False
                before = turn_to(b, library)
                resolve_mentions(b)
                turn_back(b, before)


# Names


cdef bint claim_name(Builder* b, const char* text, bint is_own) noexcept nogil:
    """The module's declaration of a symbol leaves the name to that symbol."""
    name = padded_name(b, text)
    rival = in_sources(b, &name)
    if rival != NULL and rival.type != NULL and (not is_own or has_definition(b, rival)):
        return False
    cdef uint32_t claimed = b.linked_names.size
    entry_for(b.arena, &b.linked_names, &name, sizeof(Entry))
    return b.linked_names.size > claimed


cdef const char* linked_name(Builder* b, const Symbol* symbol) noexcept nogil:
    cdef const char* stated = c_string(b, &symbol.name)
    cdef uint32_t suffix = b.linked_names.size
    if symbol.name.length and claim_name(b, stated, not symbol.is_local):
        return stated
    while not claim_name(b, name := b.arena.format("%s.%u", stated, suffix), False):
        suffix += 1
    return name
