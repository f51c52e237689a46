from gcnback._core.llvm.build.state cimport here
from gcnback._core.llvm.text.lexer cimport accept, advance, expect, expected, spelling
from gcnback._core.llvm.text.names cimport is_named, shown
from gcnback._core.llvm.text.symbols cimport await_comdat, symbol_for
from gcnback._core.llvm.text.tokens cimport as_linkage
from gcnback._core.support.errors cimport invalid, unsupported


cdef Symbol* declare_global(Reader* r, const Name* name, uint32_t position) noexcept nogil:
    cdef Symbol* symbol = symbol_for(r, &r.globals, name)
    if symbol.type != NULL:
        invalid(position, r.arena.format("'@%s' is defined twice", shown(r, name)))
    if name.length == 0:
        if name.hash < r.next_global_number:
            invalid(position, r.arena.format(
                "'@%s' is out of order: the next number is %u or more",
                shown(r, name), r.next_global_number,
            ))
        r.next_global_number = name.hash + 1
    return symbol


cdef inline bint is_visibility(Token token) noexcept nogil:
    return token == Token.HIDDEN or token == Token.PROTECTED


cdef bint is_linkage_proper(Token token) noexcept nogil:
    return token in (
        Token.PRIVATE, Token.INTERNAL, Token.AVAILABLE_EXTERNALLY, Token.LINKONCE,
        Token.LINKONCE_ODR, Token.WEAK, Token.WEAK_ODR, Token.COMMON, Token.APPENDING,
        Token.EXTERNAL, Token.EXTERN_WEAK,
    )


cdef Token read_linkage(Reader* r) noexcept nogil:
    cdef Token linkage = Token.DEFAULT
    while as_linkage(r.token) >= 0:
        if r.token == Token.THREAD_LOCAL:
            unsupported(here(r), "'thread_local' variables are not supported")
        if linkage != Token.DEFAULT and is_linkage_proper(r.token) or (
            is_local(linkage) and is_visibility(r.token)
        ):
            invalid(here(r), r.arena.format(
                "what is '%s' cannot also be '%s'", spelling(linkage), spelling(r.token)
            ))
        if is_linkage_proper(r.token):
            linkage = r.token
        advance(r)
    return linkage


cdef void check_linkage(Reader* r, Entity entity, Token linkage, uint32_t position) noexcept nogil:
    cdef bint fits = linkage not in (Token.COMMON, Token.APPENDING, Token.EXTERN_WEAK)
    cdef const char* what = "a function with a body"
    if entity == Entity.DECLARED_FUNCTION:
        fits, what = linkage == Token.DEFAULT or is_imported(linkage), "a declaration"
    elif entity == Entity.ALIAS_OF_GLOBAL:
        what = "an alias"
    if not fits:
        invalid(position, r.arena.format("%s cannot be '%s'", what, spelling(linkage)))


cdef bint accept_placement(Reader* r, const Symbol* owner) noexcept nogil:
    cdef uint32_t position = here(r)
    if r.token in (Token.SECTION, Token.PARTITION, Token.CODE_MODEL):
        advance(r)
        if not accept(r, Token.STRING):
            expected(r, "a string")
    elif not accept(r, Token.COMDAT):
        return False
    elif accept(r, Token.OPEN_PAREN):
        if r.token != Token.COMDAT_NAME:
            expected(r, "the name of a comdat")
        await_comdat(r, &r.name, here(r))
        advance(r)
        expect(r, Token.CLOSE_PAREN)
    else:
        await_comdat(r, &owner.name, position)
    return True


cdef void read_comdat(Reader* r) noexcept nogil:
    cdef Symbol* symbol = symbol_for(r, &r.comdats, &r.name)
    if symbol.position:
        invalid(here(r), r.arena.format("the comdat '$%s' is defined twice", shown(r, &r.name)))
    symbol.position = here(r)
    advance(r)
    expect(r, Token.EQUALS)
    expect(r, Token.COMDAT)
    if r.token != Token.WORD or not (
        is_named(&r.name, "any") or is_named(&r.name, "exactmatch") or is_named(&r.name, "largest")
        or is_named(&r.name, "nodeduplicate") or is_named(&r.name, "samesize")
    ):
        expected(r, "the kind of a comdat")
    advance(r)
