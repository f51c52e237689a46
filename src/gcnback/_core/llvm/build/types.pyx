from libc.string cimport memchr, memcmp, memcpy

from gcnback._core.llvm.build.state cimport (
    MAX_INTEGER_BITS, MAX_NESTING, MAX_PARTS, Member, Name, Symbol, here, is_aggregate, is_scalar,
)
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_count, seek, spelling,
)
from gcnback._core.llvm.text.names cimport hashed, is_digit, is_named, shown
from gcnback._core.llvm.text.symbols cimport symbol_for
from gcnback._core.llvm.text.tokens cimport Token, as_foreign_type
from gcnback._core.support.arena cimport Text, Vec
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    MAX_SIZE_BITS = 48
    LONGEST_SPELLING = 200
    LONGEST_REMEMBERED = 32  # of the text of a type


cdef Type* new_type(Reader* r, Kind kind, uint32_t bits) noexcept nogil:
    cdef Type* type = r.arena.make[Type]()
    type.kind, type.bits, type.scalar = kind, bits, type
    return type


cdef void make_basic_types(Reader* r) noexcept nogil:
    r.half = new_type(r, Kind.FLOAT, 16)
    r.bfloat = new_type(r, Kind.BFLOAT, 16)
    r.f32 = new_type(r, Kind.FLOAT, 32)
    r.f64 = new_type(r, Kind.FLOAT, 64)
    r.void_type = new_type(r, Kind.VOID, 0)
    r.label_type = new_type(r, Kind.LABEL, 0)
    r.metadata_type = new_type(r, Kind.METADATA, 0)
    r.token_type = new_type(r, Kind.STRUCT, 0)


cdef Type* intern(Reader* r, Kind kind, uint64_t* key, uint32_t words) noexcept nogil:
    """The one type with this key, whose first word is left for the kind."""
    cdef char* kept
    key[0] = kind
    cdef Name name = hashed(<const char*>key, 8 * words)
    cdef Symbol* symbol = symbol_for(r, &r.derived_types, &name)
    if symbol.type == NULL:
        kept = r.arena.make[char](name.length)
        memcpy(kept, key, name.length)
        symbol.name.text, symbol.type = kept, new_type(r, kind, 0)
    return symbol.type


cdef Type* derived_type(Reader* r, Kind kind, uint64_t count, Type* element) noexcept nogil:
    cdef uint64_t key[3]
    key[1], key[2] = count, <size_t>element
    type = intern(r, kind, key, 3)
    type.count, type.element = count, element
    return type


cdef Type* integer_type(Reader* r, uint32_t bits) noexcept nogil:
    if bits > 64:
        type = derived_type(r, Kind.INTEGER, bits, NULL)
        type.bits = bits
        return type
    if r.integers[bits] == NULL:
        r.integers[bits] = new_type(r, Kind.INTEGER, bits)
    return r.integers[bits]


cdef uint32_t pointer_bits(uint32_t space) noexcept nogil:
    if space in (Space.REGION, Space.LDS, Space.PRIVATE, Space.CONSTANT32):
        return 32
    return 160 if space == 7 else 128 if space == 8 else 192 if space == 9 else 64  # buffers


cdef Type* pointer_type(Reader* r, uint32_t space) noexcept nogil:
    if space < 10 and r.pointers[space] != NULL:
        return r.pointers[space]
    cdef Kind kind = Kind.POINTER
    type = derived_type(r, kind, space, NULL) if space >= 10 else new_type(r, kind, 0)
    type.bits, type.space = pointer_bits(space), space
    if space < 10:
        r.pointers[space] = type
    return type


cdef Type* with_lanes(Reader* r, Type* scalar, uint64_t lanes) noexcept nogil:
    if lanes == 0:
        return scalar
    if scalar.last_vector == NULL or scalar.last_vector.count != lanes:
        scalar.last_vector = derived_type(r, Kind.VECTOR, lanes, scalar)
        scalar.last_vector.scalar = scalar
    return scalar.last_vector


cdef Type* compound_type(
    Reader* r, Kind kind, Type* result, Vec[Member]* members, bint packed
) noexcept nogil:
    """A struct, or a function that returns `result`."""
    cdef uint64_t* key = r.arena.make[uint64_t](3 + members.size)
    cdef uint32_t i
    key[1], key[2] = <size_t>result, packed
    for i in range(members.size):
        key[3 + i] = <size_t>members.items[i].type
    type = intern(r, kind, key, 3 + members.size)
    if type.members == NULL:
        type.element, type.packed = result, packed
        type.members, type.count = members.items, members.size
    return type


cdef Type* prototype(Reader* r, Type* result, bint is_variadic) noexcept nogil:
    cdef Type* type = new_type(r, Kind.FUNCTION, 0)
    cdef uint32_t i
    type.element, type.packed, type.count = result, is_variadic, r.parameters.size
    type.members = r.arena.make[Member](type.count)
    for i in range(r.parameters.size):
        type.members[i].type = r.parameters[i].type
    return type


cdef Type* pair_type(Reader* r, Type* first, Type* second) noexcept nogil:
    cdef Vec[Member]* members = r.arena.make[Vec[Member]]()
    members.push(r.arena, Member(first, 0, 0))
    members.push(r.arena, Member(second, 0, 0))
    return compound_type(r, Kind.STRUCT, NULL, members, False)


# Reading

cdef void too_deep(Reader* r, uint32_t position) noexcept nogil:
    unsupported(position, r.arena.format(
        "types and constants may be nested at most %d deep", <int>MAX_NESTING
    ))


cdef void nest(Reader* r) noexcept nogil:
    r.nesting += 1
    if r.nesting > MAX_NESTING:
        too_deep(r, here(r))


cdef int read_space(Reader* r) noexcept nogil:
    cdef int space
    advance(r)
    expect(r, Token.OPEN_PAREN)
    if r.token != Token.STRING:
        space = read_count(r, (1 << 24) - 1, "an address space")
    else:
        if not (is_named(&r.name, "A") or is_named(&r.name, "G") or is_named(&r.name, "P")):
            expected(r, "an address space")
        space = 5 if r.name.text[0] == c'A' else 1 if r.name.text[0] == c'G' else 0
        advance(r)
    expect(r, Token.CLOSE_PAREN)
    return space


cdef Type* read_type(Reader* r) noexcept nogil:
    cdef Type* type
    if r.token == Token.INTEGER_TYPE and r.number <= 64 and r.integers[r.number] != NULL:
        type = r.integers[r.number]
        advance(r)
    elif r.token == Token.FLOAT:
        type = r.f32
        advance(r)
    elif r.token == Token.PTR:
        type = read_pointer_type(r)
    elif r.token == Token.OPEN_ANGLE or r.token == Token.OPEN_BRACKET:
        type = recall_type(r)
    else:
        type = read_rarer_type(r)
    return read_suffixes(r, type) if is_suffix(r.token) else type


cdef inline bint is_suffix(Token token) noexcept nogil:
    return token in (Token.STAR, Token.ADDRSPACE, Token.OPEN_PAREN)


cdef Type* read_suffixes(Reader* r, Type* type) noexcept nogil:
    while is_suffix(r.token):
        if r.token == Token.OPEN_PAREN:
            type = read_function_type(r, type)
        else:
            if type.kind > Kind.FUNCTION:
                invalid(here(r), r.arena.format("nothing can point to %s", spell(r, type)))
            type = pointer_type(r, read_space(r) if r.token == Token.ADDRSPACE else 0)
            expect(r, Token.STAR)
    return type


cdef inline Type* read_pointer_type(Reader* r) noexcept nogil:
    """The five tokens of `ptr addrspace(1)` are common enough to be passed as one."""
    cdef const char* p = r.cursor
    if memcmp(p, b" addrspace(", 11) == 0 and is_digit(p[11]) and p[12] == c')':
        type = pointer_type(r, p[11] - c'0')
        seek(r, p + 13)
        return type
    advance(r)
    return pointer_type(r, read_space(r) if r.token == Token.ADDRSPACE else 0)


cdef Type* recall_type(Reader* r) noexcept nogil:
    """A vector or array is parsed once, and from then on known by its text."""
    cdef char closing = r.start[0] + 2
    cdef const char* end = <const char*>memchr(r.start, closing, LONGEST_REMEMBERED)
    if end == NULL or r.nesting:
        return read_rarer_type(r)
    end += 1
    cdef Name text = hashed(r.start, end - r.start)
    cdef Symbol* known = symbol_for(r, &r.spelled_types, &text)
    if known.type != NULL:
        seek(r, end)
        return known.type
    type = read_rarer_type(r)
    if r.start == end + (end[0] == c' '):  # else that bracket may have closed an inner type
        known.type = type
    return type


cdef Type* read_rarer_type(Reader* r) noexcept nogil:
    cdef Type* type
    if r.token in (Token.OPEN_ANGLE, Token.OPEN_BRACKET, Token.OPEN_BRACE):
        nest(r)
        type = read_bracketed_type(r)
        r.nesting -= 1
    else:
        type = one_word_type(r)
        advance(r)
    return type


cdef Type* one_word_type(Reader* r) noexcept nogil:
    if r.token == Token.INTEGER_TYPE and 0 < r.number <= 1 << 23:
        if r.number > MAX_INTEGER_BITS:
            unsupported(here(r), r.arena.format(
                "i%u is wider than the limit of %d bits", <uint32_t>r.number, <int>MAX_INTEGER_BITS
            ))
        return integer_type(r, r.number)
    if r.token == Token.HALF:
        return r.half
    elif r.token == Token.BFLOAT:
        return r.bfloat
    elif r.token == Token.DOUBLE:
        return r.f64
    elif r.token == Token.VOID:
        return r.void_type
    elif r.token == Token.LABEL:
        return r.label_type
    elif r.token == Token.METADATA:
        return r.metadata_type
    elif r.token == Token.TOKEN:
        return r.token_type
    elif r.token == Token.LOCAL_NAME:
        return named_type(r)
    refuse_foreign_type(r)
    expected(r, "a type")
    return NULL


cdef void refuse_foreign_type(Reader* r) noexcept nogil:
    if as_foreign_type(r.token) >= 0:
        unsupported(here(r), r.arena.format("'%s' types are not supported", spelling(r.token)))


cdef void undefined_type(Reader* r, const Name* name, uint32_t position) noexcept nogil:
    invalid(position, r.arena.format("the type '%%%s' is not defined", shown(r, name)))


cdef Type* named_type(Reader* r) noexcept nogil:
    cdef Symbol* symbol = symbol_for(r, &r.named_types, &r.name)
    if symbol.type == NULL:
        if r.has_outline:
            undefined_type(r, &r.name, here(r))
        symbol.type = new_type(r, Kind.STRUCT, 0)
        symbol.type.symbol, symbol.type.opaque, symbol.position = symbol, True, here(r)
        r.awaited_types.push(r.arena, symbol)
    return symbol.type


cdef void check_types_are_defined(Reader* r) noexcept nogil:
    for symbol in r.awaited_types:
        if symbol.position:
            undefined_type(r, &symbol.name, symbol.position)


cdef void read_type_definition(Reader* r) noexcept nogil:
    cdef uint32_t position = here(r)
    cdef Symbol* symbol = symbol_for(r, &r.named_types, &r.name)
    cdef Type* body = NULL
    if symbol.type != NULL and not symbol.position:
        invalid(position, r.arena.format(
            "the type '%%%s' is defined twice", shown(r, &symbol.name)
        ))
    advance(r)
    expect(r, Token.EQUALS)
    expect(r, Token.TYPE)
    if not accept(r, Token.OPAQUE):
        body = read_type(r)
    if body != NULL and (body.kind != Kind.STRUCT or body.symbol != NULL):
        if symbol.type != NULL:
            invalid(position, r.arena.format(
                "'%%%s' is no struct, so it cannot be used above its definition",
                shown(r, &symbol.name),
            ))
        symbol.type = body
        return
    if symbol.type == NULL:
        symbol.type = new_type(r, Kind.STRUCT, 0)
    type = symbol.type
    type.symbol, type.opaque, symbol.position = symbol, body == NULL, 0
    if body != NULL:
        type.members, type.count, type.packed = body.members, body.count, body.packed


cdef Type* read_data_type(Reader* r) noexcept nogil:
    cdef uint32_t position = here(r)
    type = read_type(r)
    if type.kind >= Kind.FUNCTION or type == r.token_type:
        invalid(position, r.arena.format("the type %s has no size", spell(r, type)))
    return type


cdef Type* read_bracketed_type(Reader* r) noexcept nogil:
    cdef uint32_t position = here(r)
    cdef bint is_angled = accept(r, Token.OPEN_ANGLE)
    cdef Type* type
    cdef uint64_t count
    if r.token == Token.OPEN_BRACE:
        type = read_struct_type(r, is_angled)
    else:
        if not is_angled:
            advance(r)
        if r.token == Token.VSCALE:
            refuse_foreign_type(r)
        count = read_count(r, 0xFFFFFFFFULL if is_angled else ~0ULL, "a length")
        expect(r, Token.X)
        type = read_data_type(r)
        if not is_angled:
            expect(r, Token.CLOSE_BRACKET)
            return derived_type(r, Kind.ARRAY, count, type)
        if count == 0 or not is_scalar(type):
            invalid(position, r.arena.format(
                "a vector holds one or more scalars, not %u x %s", <uint32_t>count, spell(r, type)
            ))
        type = with_lanes(r, type, count)
    if is_angled:
        expect(r, Token.CLOSE_ANGLE)
    return type


cdef Type* read_struct_type(Reader* r, bint packed) noexcept nogil:
    cdef Vec[Member]* members = r.arena.make[Vec[Member]]()
    advance(r)
    while not accept(r, Token.CLOSE_BRACE):
        if members.size:
            expect(r, Token.COMMA)
        members.push(r.arena, Member(read_data_type(r), 0, 0))
    return compound_type(r, Kind.STRUCT, NULL, members, packed)


cdef Type* read_function_type(Reader* r, Type* result) noexcept nogil:
    cdef Vec[Member]* members = r.arena.make[Vec[Member]]()
    cdef bint is_variadic = False
    if result.kind == Kind.FUNCTION:
        invalid(here(r), "a function cannot return a function")
    nest(r)
    advance(r)
    while r.token != Token.CLOSE_PAREN and not is_variadic:
        if members.size:
            expect(r, Token.COMMA)
        is_variadic = accept(r, Token.DOTS)
        if not is_variadic:
            members.push(r.arena, Member(read_type(r), 0, 0))
    expect(r, Token.CLOSE_PAREN)
    r.nesting -= 1
    return compound_type(r, Kind.FUNCTION, result, members, is_variadic)


# Layout

cdef uint32_t power_of_two_above(uint64_t bytes) noexcept nogil:
    return 1U << min(bit_length(bytes - 1), 30U)


cdef void lay_out(Reader* r, Type* type) noexcept nogil:
    if not type.alignment:
        lay_out_within(r, type, 0)


cdef void lay_out_within(Reader* r, Type* type, uint32_t depth) noexcept nogil:
    if type.alignment:
        return
    if type.opaque and type.symbol.position:
        undefined_type(r, &type.symbol.name, type.symbol.position)
    if type.opaque or type.kind >= Kind.FUNCTION:
        invalid(r.dag.position, r.arena.format("the type %s has no size", spell(r, type)))
    if type.depth:
        invalid(r.dag.position, r.arena.format("the type %s contains itself", spell(r, type)))
    if depth > MAX_NESTING:
        too_deep(r, r.dag.position)
    type.depth = 1
    if type.kind == Kind.STRUCT:
        lay_out_struct(r, type, depth)
    elif type.kind == Kind.ARRAY:
        lay_out_array(r, type, depth)
    else:
        lay_out_plain(type)
    if type.depth > MAX_NESTING + 1:
        too_deep(r, r.dag.position)


cdef void lay_out_plain(Type* type) noexcept nogil:
    cdef uint64_t count = type.count if type.kind == Kind.VECTOR else 1
    cdef uint64_t bytes = (count * type.scalar.bits + 7) // 8
    type.alignment = power_of_two_above(bytes)
    if type.kind == Kind.INTEGER:
        type.alignment = min(type.alignment, 8U)
    type.size = align_up(bytes, type.alignment)
    type.parts = min(count, <uint64_t>MAX_PARTS + 1)


cdef void too_large(Reader* r, const Type* type) noexcept nogil:
    unsupported(r.dag.position, r.arena.format(
        "the type %s is larger than the limit of 2**%d bytes", spell(r, type), <int>MAX_SIZE_BITS
    ))


cdef void lay_out_array(Reader* r, Type* type, uint32_t depth) noexcept nogil:
    cdef Type* element = type.element
    lay_out_within(r, element, depth + 1)
    if element.size and type.count > (1ULL << MAX_SIZE_BITS) // element.size:
        too_large(r, type)
    type.size, type.depth = type.count * element.size, element.depth + 1
    type.parts = min(type.count * element.parts, <uint64_t>MAX_PARTS + 1)
    type.alignment = element.alignment


cdef void lay_out_struct(Reader* r, Type* type, uint32_t depth) noexcept nogil:
    cdef uint32_t alignment = 1, i
    cdef Member* member
    for i in range(type.count):
        member = &type.members[i]
        lay_out_within(r, member.type, depth + 1)
        if not type.packed:
            type.size = align_up(type.size, member.type.alignment)
            alignment = max(alignment, member.type.alignment)
        member.offset, member.first_part = type.size, type.parts
        type.size += member.type.size
        type.parts = min(type.parts + member.type.parts, <uint32_t>MAX_PARTS + 1)
        type.depth = max(type.depth, member.type.depth + 1)
        if type.size > 1ULL << MAX_SIZE_BITS:
            too_large(r, type)
    type.size, type.alignment = align_up(type.size, alignment), alignment


cdef uint32_t list_fields(
    Reader* r, Type* whole, Type* type, uint64_t offset, uint32_t part
) noexcept nogil:
    """Returns the part that follows."""
    cdef uint64_t i
    if not is_aggregate(type):
        whole.fields.push(r.arena, Member(type, offset, part))
        for i in range(type.parts):
            whole.widths[part + i] = type.scalar.bits
        return part + type.parts
    for i in range(type.count if type.parts else 0):
        part = list_fields(r, whole, member_type(type, i), offset + member_offset(type, i), part)
    return part


cdef void flatten(Reader* r, Type* type) noexcept nogil:
    if type.widths != NULL:
        return
    if type.kind >= Kind.FUNCTION:
        invalid(r.dag.position, r.arena.format("no value can be of type %s", spell(r, type)))
    lay_out(r, type)
    if type.parts > MAX_PARTS:
        unsupported(r.dag.position, r.arena.format(
            "a value of type %s has more than the limit of %d elements",
            spell(r, type), <int>MAX_PARTS,
        ))
    count_parts(r, type.parts)
    type.widths = r.arena.make[uint32_t](type.parts)
    type.fields.reserve(r.arena, 1)
    list_fields(r, type, type, 0, 0)


# Messages

cdef void too_many_parts(Reader* r) noexcept nogil:
    unsupported(r.dag.position, r.arena.format(
        "the module computes more than the limit of %d scalars", <int>MAX_MODULE_PARTS
    ))


cdef void wrong_type(Reader* r, const char* who, const char* what, const Type* type) noexcept nogil:
    invalid(r.dag.position, r.arena.format(
        "'%s' needs %s, not %s", who, what, spell(r, type)
    ))


cdef const char* spell(Reader* r, const Type* type) noexcept nogil:
    cdef Text* out = r.arena.make[Text]()
    put_type(r, out, type)
    out.resize(r.arena, out.size + 1)
    return out.items


cdef void put_members(Reader* r, Text* out, const Type* type) noexcept nogil:
    cdef uint64_t i
    for i in range(type.count):
        if i:
            out.put(r.arena, ", ")
        put_type(r, out, type.members[i].type)
        if out.size > LONGEST_SPELLING:
            return


cdef void put_type(Reader* r, Text* out, const Type* type) noexcept nogil:
    cdef const char* ends
    if out.size > LONGEST_SPELLING:
        out.put(r.arena, "...")
    elif type.kind == Kind.INTEGER:
        out.format(r.arena, "i%u", type.bits)
    elif type.kind == Kind.POINTER and type.space:
        out.format(r.arena, "ptr addrspace(%u)", type.space)
    elif type == r.token_type:
        out.put(r.arena, "token")
    elif type.symbol != NULL:
        out.format(r.arena, "%%%s", shown(r, &type.symbol.name))
    elif type.kind == Kind.VECTOR or type.kind == Kind.ARRAY:
        ends = "<>[]"
        ends += 2 * (type.kind == Kind.ARRAY)
        out.format(r.arena, "%c%llu x ", ends[0], <unsigned long long>type.count)
        put_type(r, out, type.element)
        out.put(r.arena, ends + 1, 1)
    elif type.kind == Kind.STRUCT:
        out.put(r.arena, b"<{ " if type.packed else b"{ ")
        put_members(r, out, type)
        out.put(r.arena, b" }>" if type.packed else b" }")
    elif type.kind == Kind.FUNCTION:
        put_type(r, out, type.element)
        out.put(r.arena, " (")
        put_members(r, out, type)
        out.put(r.arena, b", ...)" if type.packed else b")")
    else:
        out.put(r.arena, spelling(keyword_of(r, type)))


cdef Token keyword_of(Reader* r, const Type* type) noexcept nogil:
    if type.kind == Kind.FLOAT:
        return Token.HALF if type == r.half else Token.FLOAT if type == r.f32 else Token.DOUBLE
    if type.kind == Kind.BFLOAT:
        return Token.BFLOAT
    if type.kind == Kind.POINTER:
        return Token.PTR
    if type.kind == Kind.VOID:
        return Token.VOID
    return Token.LABEL if type.kind == Kind.LABEL else Token.METADATA
