from libc.stdint cimport uint8_t
from libc.string cimport memchr, strncmp

from gcnback._core.reader.names cimport (
    LONGEST_SHOWN, PADDING, Lexicon, Word, first_of, hashed, look_up, past_name, shown,
)
from gcnback._core.reader.state cimport here
from gcnback._core.reader.symbols cimport await_metadata
from gcnback._core.reader.tokens cimport as_access_note
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.errors cimport invalid


cdef extern from "tokens.hpp" nogil:
    const char* const SPELLINGS[]
    const Lexicon KEYWORDS
    const Lexicon QUOTED_WORDS
    const uint8_t OPENED_BY[]  # the token that a character most often begins
    const uint8_t IS_NAME_CHARACTER[]

cdef enum:
    MAX_ALIGNMENT = 1 << 30


cdef inline bint in_name(char c) noexcept nogil:
    return IS_NAME_CHARACTER[<uint8_t>c]


cdef inline Token opened_by(char c) noexcept nogil:
    return <Token>OPENED_BY[<uint8_t>c]


cdef inline const char* past_blanks(const char* p) noexcept nogil:
    while p[0] == c' ' or p[0] == c'\t':
        p += 1
    return p


cdef inline const char* past_digits(const char* p) noexcept nogil:
    while is_digit(p[0]):
        p += 1
    return p


cdef const char* past_comment(const char* p) noexcept nogil:
    """NULL if none begins at `p`."""
    if p[0] == c';':
        return first_of(p, c'\n', c'\r', c'\0')
    if p[0] != c'/' or p[1] != c'*':
        return NULL
    p += 2
    while p[0] and not (p[0] == c'*' and p[1] == c'/'):
        p += 1
    return p + 2 if p[0] else p


cdef inline const char* past_string(const char* p) noexcept nogil:
    """NULL if it has no end."""
    p = first_of(p + 1, c'"', c'\0')
    return p + 1 if p[0] else NULL


cdef const char* past_brackets(const char* text) noexcept nogil:
    cdef char opening = text[0], closing = c')' if opening == c'(' else opening + 2
    cdef const char* p = text + 1
    cdef uint32_t depth = 1
    while p != NULL and depth:
        p = first_of(p, opening, closing, c'"', c';', c'/', c'\0')
        if p[0] == closing or p[0] == opening:
            depth += 1 if p[0] == opening else -1
            p += 1
        elif p[0] == c'"':
            p = past_string(p)
        else:
            p = p + 1 if p[0] == c'/' and p[1] != c'*' else past_comment(p)
    return p


cdef int skip_brackets(Reader* r) except -1 nogil:
    cdef const char* end = past_brackets(r.start)
    if end == NULL:
        invalid(here(r), r.arena.format("this '%c' is never closed", r.start[0]))
    seek(r, end)
    return 0


# Each of these scans from `p`, and leaves the cursor at the end of what it found.

cdef inline void scan_name(Reader* r, const char* p) noexcept nogil:
    cdef const char* end = past_name(p)
    r.name, r.cursor = hashed(p, end - p), end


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
    cdef char* plain = r.arena.make[char](name.length + PADDING)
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
    cdef const char* end = first_of(p + 1, c'"', c'\\', c'\0')
    cdef bint has_escapes = end[0] == c'\\'
    if has_escapes:
        end = first_of(end, c'"', c'\0')
    if not end[0]:
        r.cursor = p + 1
        return False
    r.name.text, r.name.length, r.cursor = p + 1, end - p - 1, end + 1
    if has_escapes:
        unescape(r, &r.name)
    return True


cdef bint hash_quoted_name(Name* name) noexcept nogil:
    name[0] = hashed(name.text, name.length)
    return name.length and not memchr(name.text, 0, name.length)


cdef void scan_quoted_name(Reader* r, const char* p) noexcept nogil:
    if not (scan_string(r, p) and hash_quoted_name(&r.name)):
        r.token = Token.BAD


cdef void scan_after_sigil(Reader* r, const char* p, Token token) noexcept nogil:
    r.token = token
    if is_digit(p[0]):
        if not scan_numbered_name(r, p):
            r.token = Token.BAD
    elif p[0] == c'"':
        scan_quoted_name(r, p)
    else:
        scan_name(r, p)
        if r.name.length == 0:
            r.token = Token.BAD


cdef Token quoted_word(const Name* name) noexcept nogil:
    cdef Name key = hashed(name.text, name.length)
    cdef const Word* word = look_up(&QUOTED_WORDS, &key)
    return Token.WORD if word == NULL else <Token>word.value


cdef void scan_word(Reader* r, const char* p) noexcept nogil:
    cdef const char* end = past_name(p)
    cdef Name name = hashed(p, end - p)
    cdef const Word* keyword = look_up(&KEYWORDS, &name) if end[0] != c':' else NULL
    if keyword != NULL:
        r.token, r.number, r.cursor = <Token>keyword.value, keyword.number, end
    else:
        r.name = name
        classify_word(r, p, end)


cdef void classify_word(Reader* r, const char* p, const char* end) noexcept nogil:
    """One that is no keyword."""
    if end[0] == c':':
        r.token, r.cursor = Token.LABEL_NAME, end + 1
    elif p[0] == c'i' and 1 < end - p < 12 and past_digits(p + 1) == end:
        r.token = Token.INTEGER_TYPE
        scan_digits(r, p + 1)
    else:
        r.token, r.cursor = Token.FLOAT_LITERAL if strncmp(p, "f0x", 3) == 0 else Token.WORD, end


cdef void scan_number(Reader* r, const char* p) noexcept nogil:
    cdef const char* digits = p + (not is_digit(p[0]))
    scan_digits(r, digits)
    r.token = Token.INTEGER
    if r.cursor == digits or in_name(r.cursor[0]) or r.cursor[0] == c':':
        scan_float_or_label(r, p)
    elif p[0] == c'-':
        r.number = 0 - r.number


cdef void scan_float_or_label(Reader* r, const char* p) noexcept nogil:
    """Only finds the end of a float: what its text means depends on the type."""
    cdef const char* end = past_name(p + 1)
    if end[0] == c':':
        if past_digits(p) != end:
            scan_name(r, p)
        elif not scan_numbered_name(r, p):
            r.token = Token.BAD
            return
        r.token, r.cursor = Token.LABEL_NAME, end + 1
        return
    if end[0] == c'+' and end[-1] | 32 == c'e':
        end = past_digits(end + 1)
    elif end[0] == c'(' and end[-1] == c'n':
        end = past_payload(end)
    r.token, r.cursor = Token.FLOAT_LITERAL, end


cdef const char* past_payload(const char* p) noexcept nogil:
    """That of a NaN, in parentheses, if one is at `p`."""
    cdef const char* end = past_name(p + 1)
    return end + 1 if end[0] == c')' else p


cdef const char* past_attachment(Reader* r, const char* p) noexcept nogil:
    """The end of `!kind !node` at `p`, or NULL if that is not what is there."""
    if p[0] != c'!' or opened_by(p[1]) != Token.WORD:
        return NULL
    cdef Name name = Name(p + 1, past_name(p + 1) - p - 1, 0)
    cdef const char* node = past_blanks(name.text + name.length)
    if node[0] != c'!':
        return NULL
    cdef Token kind = quoted_word(&name)
    if kind == Token.FPMATH:
        r.fpmath = node
    elif kind == Token.MMRA:
        r.mmra = node
    elif as_access_note(kind) >= 0:
        r.access_flags |= as_access_note(kind)
    if is_digit(node[1]):
        return await_metadata(r, node)
    p = past_name(node + 1)
    return past_brackets(p) if p[0] == c'{' or p[0] == c'(' else NULL


cdef const char* past_debug_record(const char* p) noexcept nogil:
    if p[1] != c'd' or strncmp(p, "#dbg_", 5) != 0:
        return NULL
    p = past_blanks(past_name(p + 1))
    return past_brackets(p) if p[0] == c'(' else NULL


cdef inline const char* past_filler(Reader* r, const char* p) noexcept nogil:
    """The end of the attachment, white space, comment or debug record at `p`, or NULL."""
    if p[0] == c',':
        return past_attachment(r, past_blanks(p + 1))
    if <uint8_t>p[0] <= c' ':
        return p + 1 if p[0] in b" \t\r\n" else NULL
    if p[0] == c';' or p[0] == c'/':
        return past_comment(p)
    return past_debug_record(p) if p[0] == c'#' else NULL


cdef Token rare_token(Reader* r, const char* p) noexcept nogil:
    cdef char c = p[0]
    r.cursor = p + 1
    if c == c'"':
        if not scan_string(r, p):
            return Token.BAD
        if r.cursor[0] != c':':
            return Token.STRING
        r.cursor += 1
        return Token.LABEL_NAME if hash_quoted_name(&r.name) else Token.BAD
    if c == c'#':
        return Token.GROUP if is_digit(p[1]) and scan_numbered_name(r, p + 1) else Token.BAD
    if c == c',':
        return Token.COMMA
    if c == c'.' and p[1] == c'.' and p[2] == c'.' and not in_name(p[3]):
        r.cursor = p + 3
        return Token.DOTS
    if c == c'$' and past_name(p)[0] != c':':
        scan_after_sigil(r, p + 1, Token.COMDAT_NAME)
        return r.token
    if in_name(c):
        scan_word(r, p)
        return r.token
    if p == r.text_end:
        r.cursor = p
        return Token.END
    return Token.BAD


cdef void scan_rare(Reader* r, const char* p) noexcept nogil:
    cdef const char* skipped
    while (skipped := past_filler(r, p)) != NULL:
        p = skipped
    if p == r.start:
        r.token = rare_token(r, p)
    else:
        seek(r, p)  # finds no more filler, so this recurses only once


cdef void advance(Reader* r) noexcept nogil:
    """Each scan is a tail call, which leaves this without a frame."""
    cdef const char* p = r.cursor
    while p[0] == c'\n':
        p += 1 + (p[1] == c' ')
    p += p[0] == c' '
    r.start = p
    cdef Token token = opened_by(p[0])
    if token == Token.WORD:
        scan_word(r, p)
    elif token >= Token.COMMA and (token != Token.COMMA or p[1 + (p[1] == c' ')] > c'!'):
        r.token, r.cursor = token, p + 1
    elif Token.LOCAL_NAME <= token <= Token.GLOBAL_NAME:
        scan_after_sigil(r, p + 1, token)
    elif token == Token.INTEGER:
        scan_number(r, p)
    elif token != Token.METADATA_NAME:
        scan_rare(r, p)
    elif in_name(p[1]):
        scan_after_sigil(r, p + 1, token)
    else:
        r.token, r.cursor = Token.BANG, p + 1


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
