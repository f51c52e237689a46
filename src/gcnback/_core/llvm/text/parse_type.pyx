from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memcmp

from gcnback._core.llvm.build.names cimport Name, hashed, is_digit, is_named
from gcnback._core.llvm.build.state cimport MAX_NESTING, Kind, Member, Type, TypeEntry, shown
from gcnback._core.llvm.build.symbol_table cimport SymbolTable, entry_for
from gcnback._core.llvm.build.types cimport (
    array_type, check_sized, define_struct, function_type, named_struct, pointer_type, spell,
    stated_integer_type, struct_type, target_type, too_deep, undefined_type, vector_type,
)
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_count, seek, spelling,
)
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.llvm.text.tokens cimport Token, as_foreign_type
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported

cdef enum:
    LONGEST_REMEMBERED = 32  # of the text of a type


cdef void nest(Parser* p) noexcept nogil:
    p.nesting += 1
    if p.nesting > MAX_NESTING:
        too_deep(p.b, here(p))


cdef int read_space(Parser* p) noexcept nogil:
    cdef int space
    advance(p)
    expect(p, Token.OPEN_PAREN)
    if p.token != Token.STRING:
        space = read_count(p, (1 << 24) - 1, "an address space")
    else:
        if not (is_named(&p.name, "A") or is_named(&p.name, "G") or is_named(&p.name, "P")):
            expected(p, "an address space")
        space = 5 if p.name.text[0] == c'A' else 1 if p.name.text[0] == c'G' else 0
        advance(p)
    expect(p, Token.CLOSE_PAREN)
    return space


cdef Type* read_type(Parser* p) noexcept nogil:
    cdef Type* type
    if p.token == Token.INTEGER_TYPE and p.number <= 64 and p.b.integers[p.number] != NULL:
        type = p.b.integers[p.number]
        advance(p)
    elif p.token == Token.FLOAT:
        type = p.b.f32
        advance(p)
    elif p.token == Token.PTR:
        type = read_pointer_type(p)
    elif p.token == Token.OPEN_ANGLE or p.token == Token.OPEN_BRACKET:
        type = recall_type(p)
    else:
        type = read_rarer_type(p)
    return read_suffixes(p, type) if is_suffix(p.token) else type


cdef inline bint is_suffix(Token token) noexcept nogil:
    return token in (Token.STAR, Token.ADDRSPACE, Token.OPEN_PAREN)


cdef Type* read_suffixes(Parser* p, Type* type) noexcept nogil:
    while is_suffix(p.token):
        if p.token == Token.OPEN_PAREN:
            type = read_function_type(p, type)
        else:
            if type.kind > Kind.FUNCTION:
                invalid(here(p), p.arena.format("nothing can point to %s", spell(p.b, type)))
            type = pointer_type(p.b, read_space(p) if p.token == Token.ADDRSPACE else 0)
            expect(p, Token.STAR)
    return type


cdef inline Type* read_pointer_type(Parser* p) noexcept nogil:
    """The five tokens of `ptr addrspace(1)` are common enough to be passed as one."""
    cdef const char* at = p.cursor
    if memcmp(at, b" addrspace(", 11) == 0 and is_digit(at[11]) and at[12] == c')':
        type = pointer_type(p.b, at[11] - c'0')
        seek(p, at + 13)
        return type
    advance(p)
    return pointer_type(p.b, read_space(p) if p.token == Token.ADDRSPACE else 0)


cdef inline TypeEntry* type_entry(Parser* p, SymbolTable* table, const Name* name) noexcept nogil:
    return <TypeEntry*>entry_for(p.arena, table, name, sizeof(TypeEntry))


cdef Type* recall_type(Parser* p) noexcept nogil:
    """A vector or array is parsed once, and from then on known by its text."""
    cdef char closing = p.start[0] + 2
    cdef const char* end = <const char*>memchr(p.start, closing, LONGEST_REMEMBERED)
    if end == NULL or p.nesting:
        return read_rarer_type(p)
    end += 1
    cdef Name text = hashed(p.start, end - p.start)
    known = type_entry(p, &p.spelled_types, &text)
    if known.type != NULL:
        seek(p, end)
        return known.type
    type = read_rarer_type(p)
    if p.start == end + (end[0] == c' '):  # else that bracket may have closed an inner type
        known.type = type
    return type


cdef Type* read_rarer_type(Parser* p) noexcept nogil:
    cdef Type* type
    if p.token in (Token.OPEN_ANGLE, Token.OPEN_BRACKET, Token.OPEN_BRACE):
        nest(p)
        type = read_bracketed_type(p)
        p.nesting -= 1
    elif p.token == Token.TARGET:
        type = read_target_type(p)
    else:
        type = one_word_type(p)
        advance(p)
    return type


cdef Type* read_target_type(Parser* p) noexcept nogil:
    cdef uint32_t position = here(p)
    advance(p)
    expect(p, Token.OPEN_PAREN)
    cdef Name name = p.name
    expect(p, Token.STRING)
    type = target_type(p.b, &name, position)
    expect(p, Token.COMMA)
    read_count(p, 0, "the scope of a named barrier")
    expect(p, Token.CLOSE_PAREN)
    return type


cdef Type* one_word_type(Parser* p) noexcept nogil:
    if p.token == Token.INTEGER_TYPE:
        return stated_integer_type(p.b, p.number, here(p))
    if p.token == Token.HALF:
        return p.b.half
    elif p.token == Token.BFLOAT:
        return p.b.bfloat
    elif p.token == Token.DOUBLE:
        return p.b.f64
    elif p.token == Token.VOID:
        return p.b.void_type
    elif p.token == Token.LABEL:
        return p.b.label_type
    elif p.token == Token.METADATA:
        return p.b.metadata_type
    elif p.token == Token.TOKEN:
        return p.b.token_type
    elif p.token == Token.LOCAL_NAME:
        return named_type(p)
    refuse_foreign_type(p)
    expected(p, "a type")
    return NULL


cdef void refuse_foreign_type(Parser* p) noexcept nogil:
    if as_foreign_type(p.token) >= 0:
        unsupported(here(p), p.arena.format("'%s' types are not supported", spelling(p.token)))


cdef Type* read_data_type(Parser* p) noexcept nogil:
    cdef uint32_t position = here(p)
    type = read_type(p)
    check_sized(p.b, type, position)
    return type


cdef Type* read_bracketed_type(Parser* p) noexcept nogil:
    cdef uint32_t position = here(p)
    cdef bint is_angled = accept(p, Token.OPEN_ANGLE)
    cdef Type* type
    cdef uint64_t count
    if p.token == Token.OPEN_BRACE:
        type = read_struct_type(p, is_angled)
    else:
        if not is_angled:
            advance(p)
        if p.token == Token.VSCALE:
            refuse_foreign_type(p)
        count = read_count(p, 0xFFFFFFFFULL if is_angled else ~0ULL, "a length")
        expect(p, Token.X)
        type = read_data_type(p)
        if not is_angled:
            expect(p, Token.CLOSE_BRACKET)
            return array_type(p.b, count, type)
        type = vector_type(p.b, count, type, position)
    if is_angled:
        expect(p, Token.CLOSE_ANGLE)
    return type


cdef Type* read_struct_type(Parser* p, bint packed) noexcept nogil:
    cdef Vec[Member]* members = p.arena.make[Vec[Member]]()
    advance(p)
    while not accept(p, Token.CLOSE_BRACE):
        if members.size:
            expect(p, Token.COMMA)
        members.push(p.arena, Member(read_data_type(p), 0, 0))
    return struct_type(p.b, members, packed)


cdef Type* read_function_type(Parser* p, Type* result) noexcept nogil:
    cdef Vec[Member]* members = p.arena.make[Vec[Member]]()
    cdef bint is_variadic = False
    cdef uint32_t position = here(p)
    nest(p)
    advance(p)
    while p.token != Token.CLOSE_PAREN and not is_variadic:
        if members.size:
            expect(p, Token.COMMA)
        is_variadic = accept(p, Token.DOTS)
        if not is_variadic:
            members.push(p.arena, Member(read_type(p), 0, 0))
    expect(p, Token.CLOSE_PAREN)
    p.nesting -= 1
    return function_type(p.b, result, members, is_variadic, position)


# Named types


cdef Type* named_type(Parser* p) noexcept nogil:
    entry = type_entry(p, &p.named_types, &p.name)
    if entry.type == NULL:
        if p.has_outline:
            undefined_type(p.b, &p.name, here(p))
        entry.type = named_struct(p.b, &entry.name, here(p))
        p.awaited_types.push(p.arena, entry.type)
    return entry.type


cdef void check_types_are_defined(Parser* p) noexcept nogil:
    for type in p.awaited_types:
        if type.awaited_at:
            undefined_type(p.b, type.name, type.awaited_at)


cdef void read_type_definition(Parser* p) noexcept nogil:
    cdef uint32_t position = here(p)
    cdef Type* body = NULL
    entry = type_entry(p, &p.named_types, &p.name)
    if entry.type != NULL and not entry.type.awaited_at:
        invalid(position, p.arena.format(
            "the type '%%%s' is defined twice", shown(p.b, &entry.name)
        ))
    advance(p)
    expect(p, Token.EQUALS)
    expect(p, Token.TYPE)
    if not accept(p, Token.OPAQUE):
        body = read_type(p)
    if body != NULL and (body.kind != Kind.STRUCT or body.name != NULL):
        if entry.type != NULL:
            invalid(position, p.arena.format(
                "'%%%s' is no struct, so it cannot be used above its definition",
                shown(p.b, &entry.name),
            ))
        entry.type = body
        return
    if entry.type == NULL:
        entry.type = named_struct(p.b, &entry.name, position)
    define_struct(entry.type, body)
