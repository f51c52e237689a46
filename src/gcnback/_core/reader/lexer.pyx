from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memchr, memcmp, memcpy, strchr, strcspn, strlen, strncmp

from gcnback._core.dag.node cimport COARSE_GRAINED, INVARIANT, MAY_FLUSH, NONTEMPORAL, ON_DEVICE
from gcnback._core.reader.state cimport Mention, SymbolPointer, Type, here
from gcnback._core.support.arena cimport Text
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.errors cimport invalid


cdef extern from "tokens.hpp" nogil:
    enum:
        KEYWORD_SLOT_BITS
    const char* const SPELLINGS[]
    const uint64_t SPELLING_HASHES[]
    const uint16_t KEYWORD_SLOTS[]
    const uint8_t PUNCTUATION[]
    const uint8_t IS_NAME_CHARACTER[]

cdef enum:
    FIRST_BUCKET_BITS = 9
    LONGEST_EXACT = 7  # names up to this length are told apart by their hashes alone
    LONGEST_SHOWN = 200
    MAX_ALIGNMENT = 1 << 30


cdef inline bint in_name(char c) noexcept nogil:
    return IS_NAME_CHARACTER[<uint8_t>c]


cdef inline bint is_letter(char c) noexcept nogil:
    return c'a' <= c | 32 <= c'z'


cdef inline uint64_t stir(uint64_t hash, char c) noexcept nogil:
    return hash * 257 + <uint8_t>c


cdef inline uint32_t slot_of(uint64_t hash, uint32_t bits) noexcept nogil:
    return hash * 0x9E3779B97F4A7C15ULL >> (64 - bits)


cdef inline const char* past_blanks(const char* p) noexcept nogil:
    while p[0] == c' ' or p[0] == c'\t':
        p += 1
    return p


cdef inline const char* past_digits(const char* p) noexcept nogil:
    while is_digit(p[0]):
        p += 1
    return p


cdef inline const char* past_name(const char* p) noexcept nogil:
    while in_name(p[0]):
        p += 1
    return p


cdef inline const char* past_comment(const char* p) noexcept nogil:
    return p + strcspn(p, "\r\n")


cdef const char* past_brackets(const char* text) noexcept nogil:
    cdef const char* stops = '{}";/'
    cdef const char* p = text
    cdef uint32_t depth = 0
    if text[0] != c'{':
        stops = '[]";/'
    if text[0] == c'(':
        stops = '()";/'
    while p != NULL and p[0]:
        if p[0] == c';' or p[0] == c'/':
            if past_filler(p) != NULL:
                p = past_filler(p) - 1
        elif p[0] == c'"':
            p = strchr(p + 1, c'"')
            if p == NULL:
                break
        elif p[0] == stops[0]:
            depth += 1
        elif depth == 1:
            return p + 1
        else:
            depth -= 1
        p += 1 + strcspn(p + 1, stops)
    return NULL


cdef int skip_brackets(Reader* r) except -1 nogil:
    cdef const char* end = past_brackets(r.start)
    if end == NULL:
        invalid(here(r), r.arena.format("this '%c' is never closed", r.start[0]))
    seek(r, end)
    return 0


# Each of these scans from `p`, and leaves the cursor at the end of what it found.

cdef inline void scan_name(Reader* r, const char* p) noexcept nogil:
    cdef uint64_t hash = 0
    cdef const char* start = p
    while in_name(p[0]):
        hash = stir(hash, p[0])
        p += 1
    r.name.text, r.name.length, r.name.hash, r.cursor = start, p - start, hash, p


cdef inline void scan_digits(Reader* r, const char* p) noexcept nogil:
    cdef uint64_t number = 0
    while is_digit(p[0]):
        number = number * 10 + (p[0] - c'0')
        p += 1
    r.number, r.cursor = number, p


cdef inline bint scan_numbered_name(Reader* r, const char* p) noexcept nogil:
    scan_digits(r, p)
    r.name.text, r.name.length, r.name.hash = p, 0, r.number
    return r.cursor - p <= 10 and r.number < 0xFFFFFFFFU


cdef void unescape(Reader* r, Name* name) noexcept nogil:
    cdef char* plain = r.arena.make[char](name.length + 1)
    cdef const char* p = name.text
    cdef uint32_t length = 0
    while p < name.text + name.length:
        plain[length] = p[0]
        if p[0] == c'\\' and p[1] == c'\\':
            p += 1
        elif p[0] == c'\\' and hex_digit(p[1]) >= 0 and hex_digit(p[2]) >= 0:
            plain[length] = hex_digit(p[1]) << 4 | hex_digit(p[2])
            p += 2
        p += 1
        length += 1
    name.text, name.length = plain, length


cdef bint scan_string(Reader* r, const char* p) noexcept nogil:
    cdef const char* end = strchr(p + 1, c'"')
    if end == NULL:
        r.cursor = p + 1
        return False
    r.name.text, r.name.length, r.cursor = p + 1, end - p - 1, end + 1
    if memchr(r.name.text, c'\\', r.name.length):
        unescape(r, &r.name)
    return True


cdef bint hash_quoted_name(Name* name) noexcept nogil:
    cdef uint32_t i
    name.hash = 0
    for i in range(name.length):
        name.hash = stir(name.hash, name.text[i])
    return name.length and not memchr(name.text, 0, name.length)


cdef inline bint scan_after_sigil(Reader* r, const char* p) noexcept nogil:
    if is_digit(p[0]):
        return scan_numbered_name(r, p)
    if p[0] == c'"':
        return scan_string(r, p) and hash_quoted_name(&r.name)
    scan_name(r, p)
    return r.name.length


cdef inline Token keyword(const Name* name) noexcept nogil:
    cdef uint32_t slot = slot_of(name.hash, KEYWORD_SLOT_BITS), token
    while KEYWORD_SLOTS[slot]:
        token = KEYWORD_SLOTS[slot]
        if SPELLING_HASHES[token] == name.hash and (
            name.length <= LONGEST_EXACT or is_named(name, SPELLINGS[token])
        ):
            return <Token>token
        slot = (slot + 1) & ((1 << KEYWORD_SLOT_BITS) - 1)
    return Token.FLOAT_LITERAL if strncmp(name.text, "f0x", 3) == 0 else Token.WORD


cdef inline Token scan_word(Reader* r, const char* p) noexcept nogil:
    if p[0] == c'i' and is_digit(p[1]):
        scan_digits(r, p + 1)
        if not in_name(r.cursor[0]) and r.cursor[0] != c':' and r.cursor - p < 12:
            return Token.INTEGER_TYPE
    scan_name(r, p)
    if r.cursor[0] == c':':
        r.cursor += 1
        return Token.LABEL_NAME
    return keyword(&r.name)


cdef inline Token scan_number(Reader* r, const char* p) noexcept nogil:
    cdef const char* digits = p + (not is_digit(p[0]))
    scan_digits(r, digits)
    if r.cursor == digits or in_name(r.cursor[0]) or r.cursor[0] == c':':
        return scan_float_or_label(r, p)
    if p[0] == c'-':
        r.number = 0 - r.number
    return Token.INTEGER


cdef Token scan_float_or_label(Reader* r, const char* p) noexcept nogil:
    """Only finds the end of a float: what its text means depends on the type."""
    cdef const char* end = past_name(p + 1)
    if end[0] == c':':
        if past_digits(p) != end:
            scan_name(r, p)
        elif not scan_numbered_name(r, p):
            return Token.BAD
        r.cursor = end + 1
        return Token.LABEL_NAME
    if end[0] == c'+' and end[-1] | 32 == c'e':
        end = past_digits(end + 1)
    elif end[0] == c'(' and end[-1] == c'n' and past_name(end + 1)[0] == c')':  # a NaN's payload
        end = past_name(end + 1) + 1
    r.cursor = end
    return Token.FLOAT_LITERAL


cdef const char* past_attachment(Reader* r, const char* p) noexcept nogil:
    """The end of `!kind !node` at `p`, or NULL if that is not what is there."""
    cdef const char* kind = p + 1
    cdef const char* node
    cdef size_t length
    if not is_letter(kind[0]):
        return NULL
    p = past_name(kind)
    length = p - kind
    node = past_blanks(p)
    if node[0] != c'!':
        return NULL
    if length == 6 and memcmp(kind, b"fpmath", 6) == 0:
        r.fpmath = node
    elif length == 4 and memcmp(kind, b"mmra", 4) == 0:
        r.mmra = node
    elif length == 11 and memcmp(kind, b"nontemporal", 11) == 0:
        r.access_flags |= NONTEMPORAL
    elif length == 14 and memcmp(kind, b"invariant.load", 14) == 0:
        r.access_flags |= INVARIANT
    elif length == 23 and memcmp(kind, b"amdgpu.no.remote.memory", 23) == 0:
        r.access_flags |= ON_DEVICE
    elif length == 29 and memcmp(kind, b"amdgpu.no.fine.grained.memory", 29) == 0:
        r.access_flags |= ON_DEVICE | COARSE_GRAINED
    elif length == 27 and memcmp(kind, b"amdgpu.ignore.denormal.mode", 27) == 0:
        r.access_flags |= MAY_FLUSH
    if is_digit(node[1]):
        return await_metadata(r, node)
    p = past_name(node + 1)
    return past_brackets(p) if p[0] == c'{' or p[0] == c'(' else NULL


cdef const char* past_debug_record(const char* p) noexcept nogil:
    if strncmp(p, "#dbg_", 5) != 0:
        return NULL
    p = past_blanks(past_name(p + 1))
    return past_brackets(p) if p[0] == c'(' else NULL


cdef Token scan_rare(Reader* r, const char* p) noexcept nogil:
    cdef char c = p[0]
    r.cursor = p + 1
    if c == c'@':
        return Token.GLOBAL_NAME if scan_after_sigil(r, p + 1) else Token.BAD
    if c == c'"':
        if not scan_string(r, p):
            return Token.BAD
        if r.cursor[0] != c':':
            return Token.STRING
        r.cursor += 1
        return Token.LABEL_NAME if hash_quoted_name(&r.name) else Token.BAD
    if c == c'!' and in_name(p[1]):
        return Token.METADATA_NAME if scan_after_sigil(r, p + 1) else Token.BAD
    if c == c'#':
        return Token.GROUP if is_digit(p[1]) and scan_numbered_name(r, p + 1) else Token.BAD
    if c == c'$' and past_name(p)[0] != c':':
        return Token.COMDAT_NAME if scan_after_sigil(r, p + 1) else Token.BAD
    if c == c'.' and p[1] == c'.' and p[2] == c'.' and not in_name(p[3]):
        r.cursor = p + 3
        return Token.DOTS
    if in_name(c):
        return scan_word(r, p)
    if p == r.text_end:
        r.cursor = p
        return Token.END
    return Token.BANG if c == c'!' else Token.BAD


cdef void advance(Reader* r) noexcept nogil:
    cdef const char* p = r.cursor
    cdef const char* skipped
    cdef char c
    while True:
        while p[0] == c' ' or p[0] == c'\n':
            p += 1
        c = p[0]
        r.start = p
        if c == c'%':
            r.token = Token.LOCAL_NAME if scan_after_sigil(r, p + 1) else Token.BAD
        elif is_letter(c):
            r.token = scan_word(r, p)
        elif c == c',':
            skipped = past_blanks(p + 1)
            skipped = past_attachment(r, skipped) if skipped[0] == c'!' else NULL
            if skipped != NULL:
                p = skipped
                continue
            r.token, r.cursor = Token.COMMA, p + 1
        elif PUNCTUATION[<uint8_t>c] and c != c'!':
            r.token, r.cursor = <Token>PUNCTUATION[<uint8_t>c], p + 1
        elif is_digit(c) or c == c'-' or c == c'+':
            r.token = scan_number(r, p)
        else:
            skipped = past_filler(p)
            if skipped != NULL:
                p = skipped
                continue
            r.token = scan_rare(r, p)
        return


cdef inline const char* past_filler(const char* p) noexcept nogil:
    """The end of the rarer white space, comment or debug record at `p`, or NULL."""
    if p[0] == c'\t' or p[0] == c'\r':
        return p + 1
    if p[0] == c';':
        return past_comment(p)
    if p[0] == c'/' and p[1] == c'*':
        p += 2
        while p[0] and not (p[0] == c'*' and p[1] == c'/'):
            p += 1
        return p + 2 if p[0] else p
    return past_debug_record(p) if p[0] == c'#' else NULL


# Errors

cdef const char* spelling(Token token) noexcept nogil:
    return SPELLINGS[<int>token]


cdef int ends_early(Reader* r, const char* wanted) except -1 nogil:
    cdef const char* end = r.text_end
    while end > r.text and <uint8_t>end[-1] <= c' ':
        end -= 1
    cdef const char* line = end
    while line > r.text and line[-1] != c'\n' and end - line < LONGEST_SHOWN:
        line -= 1
    line = past_blanks(line)
    cdef Name last = Name(line, end - line, 0)
    return invalid(end - r.text + 1, r.arena.format(
        "expected %s, but the text ends after '%s'", wanted, shown(r, &last)
    ))


cdef int expected(Reader* r, const char* wanted) except -1 nogil:
    cdef Name found = Name(r.start, r.cursor - r.start, 0)
    if r.token == Token.END:
        return ends_early(r, wanted)
    if r.token == Token.BAD and r.start[0] == c'"' and found.length == 1:
        return invalid(here(r), "this string is never closed")
    while <uint8_t>r.start[found.length] >> 6 == 2:  # the rest of a UTF-8 character
        found.length += 1
    return invalid(here(r), r.arena.format("expected %s, found '%s'", wanted, shown(r, &found)))


cdef int expected_token(Reader* r, Token wanted) except -1 nogil:
    return expected(r, r.arena.format("'%s'", spelling(wanted)))


cdef uint64_t read_count(Reader* r, uint64_t most, const char* what) except? -1 nogil:
    cdef uint64_t count = r.number
    if r.token != Token.INTEGER or r.start[0] == c'-':
        expected(r, what)
    if count > most or r.cursor - r.start > 19:
        expected(r, r.arena.format("%s of at most %llu", what, <unsigned long long>most))
    advance(r)
    return count


cdef uint32_t read_alignment(Reader* r) except 0 nogil:
    cdef uint64_t alignment = r.number
    if r.token != Token.INTEGER or not is_power_of_two(alignment) or alignment > 1ULL << 32:
        expected(r, "an alignment that is a power of two")
    advance(r)
    return min(alignment, <uint64_t>MAX_ALIGNMENT)


# Names

cdef inline bint are_equal(const Name* a, const Name* b) noexcept nogil:
    return a.hash == b.hash and a.length == b.length and (
        a.length <= LONGEST_EXACT or memcmp(a.text, b.text, a.length) == 0
    )


cdef inline Symbol* search(const SymbolTable* table, const Name* name) noexcept nogil:
    cdef Symbol* symbol = table.buckets[slot_of(name.hash, table.bucket_bits)]
    while symbol != NULL and not are_equal(&symbol.name, name):
        symbol = symbol.next
    return symbol


cdef Symbol* find_symbol(const SymbolTable* table, const Name* name) noexcept nogil:
    return search(table, name) if table.size else NULL


cdef inline void link(SymbolTable* table, Symbol* symbol) noexcept nogil:
    cdef Symbol** bucket = &table.buckets[slot_of(symbol.name.hash, table.bucket_bits)]
    symbol.next = bucket[0]
    bucket[0] = symbol


cdef void grow(Reader* r, SymbolTable* table) noexcept nogil:
    cdef SymbolTable old = table[0]
    cdef uint32_t i
    table.bucket_bits = old.bucket_bits + 2 if old.size else FIRST_BUCKET_BITS
    table.buckets = r.arena.make[SymbolPointer](1U << table.bucket_bits)
    for i in range(1U << old.bucket_bits if old.size else 0U):
        symbol = old.buckets[i]
        while symbol != NULL:
            following = symbol.next
            link(table, symbol)
            symbol = following


cdef Symbol* symbol_for(Reader* r, SymbolTable* table, const Name* name) noexcept nogil:
    cdef Symbol* symbol = search(table, name) if table.size else NULL
    if symbol != NULL:
        return symbol
    if table.size == 0 or 2 * table.size >> table.bucket_bits:
        grow(r, table)
    symbol = r.arena.make[Symbol]()
    symbol.name = name[0]
    link(table, symbol)
    table.size += 1
    return symbol


cdef void await_definition(
    Reader* r, SymbolTable* table, const Name* name, uint32_t position
) noexcept nogil:
    cdef Symbol* symbol = symbol_for(r, table, name)
    if not symbol.position:
        type = r.metadata_type if table == &r.metadata else <Type*>NULL
        r.awaited.push(r.arena, Mention(symbol, type, position, NULL))


cdef const char* await_metadata(Reader* r, const char* text) noexcept nogil:
    cdef Name name = Name(text, 0, 0)
    cdef const char* p = text + 1
    while is_digit(p[0]):
        name.hash = name.hash * 10 + (p[0] - c'0')
        p += 1
    await_definition(r, &r.metadata, &name, text - r.text + 1)
    return p


cdef int check_awaited(Reader* r) except -1 nogil:
    cdef const char* kind
    for mention in r.awaited:
        if not mention.symbol.position:
            kind = "comdat '$"
            if mention.type != NULL:
                kind = "metadata '!"
            invalid(mention.position, r.arena.format(
                "the %s%s' is not defined", kind, shown(r, &mention.symbol.name)
            ))
    return 0


cdef const char* c_string(Reader* r, const Name* name) noexcept nogil:
    if name.length == 0:
        return r.arena.format("%u", <uint32_t>name.hash)
    cdef char* text = r.arena.make[char](name.length + 1)
    memcpy(text, name.text, name.length)
    return text


cdef const char* shown(Reader* r, const Name* name) noexcept nogil:
    cdef Text* text = r.arena.make[Text]()
    cdef uint32_t i
    if name.length == 0:
        return c_string(r, name)
    for i in range(min(name.length, <uint32_t>LONGEST_SHOWN)):
        if <uint8_t>name.text[i] < c' ' or name.text[i] == 0x7F:
            text.format(r.arena, "\\%02X", <uint32_t>name.text[i])
        else:
            text.put(r.arena, &name.text[i], 1)
    if name.length > LONGEST_SHOWN:
        text.put(r.arena, "...")
    text.resize(r.arena, text.size + 1)
    return text.items


cdef bint starts_with(const Name* name, const char* prefix) noexcept nogil:
    cdef size_t length = strlen(prefix)
    return name.length >= length and memcmp(name.text, prefix, length) == 0


cdef bint is_named(const Name* name, const char* text) noexcept nogil:
    return name.length == strlen(text) and memcmp(name.text, text, name.length) == 0


cdef Name take_item(Name* rest) noexcept nogil:
    cdef const char* comma = <const char*>memchr(rest.text, c',', rest.length)
    cdef Name item = Name(rest.text, rest.length if comma == NULL else comma - rest.text, 0)
    cdef uint32_t taken = item.length + (comma != NULL)
    rest.text, rest.length = rest.text + taken, rest.length - taken
    while item.length and item.text[0] == c' ':
        item.text, item.length = item.text + 1, item.length - 1
    return item
