from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp

from gcnback._core.llvm.build.state cimport Name, here
from gcnback._core.llvm.text.names cimport (
    LONGEST_SHOWN, PADDING, Lexicon, Word, eight_bytes, first_of, first_slot, hashed, hex_digit,
    is_digit, look_up, name_length, past_blanks, past_name, past_number, shown,
)
from gcnback._core.llvm.text.trivia cimport past_attachment, past_brackets, past_filler
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.errors cimport invalid


cdef extern from "tokens.hpp" nogil:
    const char* const SPELLINGS[]
    const Lexicon KEYWORDS
    const uint8_t OPENED_BY[]  # the token that a character most often begins
    const uint8_t IS_NAME_CHARACTER[]

cdef enum:
    MAX_ALIGNMENT = 1 << 30


cdef inline bint in_name(char c) noexcept nogil:
    return IS_NAME_CHARACTER[<uint8_t>c]


cdef inline bint ends_word(char c) noexcept nogil:
    """A colon would make a label of it."""
    return not in_name(c) and c != c':'


cdef inline const char* past_digits(const char* p) noexcept nogil:
    while is_digit(p[0]):
        p += 1
    return p


cdef void skip_brackets(Reader* r) noexcept nogil:
    cdef const char* end = past_brackets(r.start)
    if end == NULL:
        invalid(here(r), r.arena.format("this '%c' is never closed", r.start[0]))
    seek(r, end)


# Each of these scans from `p`, and leaves the cursor at the end of what it found.

cdef void scan_name(Reader* r, const char* p) noexcept nogil:
    cdef const char* end = past_name(p)
    r.name, r.cursor = hashed(p, end - p), end
    if end == p and not (p[0] == c'"' and scan_string(r, p) and hash_quoted_name(&r.name)):
        r.token = Token.BAD


cdef inline void scan_digits(Reader* r, const char* p) noexcept nogil:
    r.cursor = past_number(p, &r.number)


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


cdef inline void scan_after_sigil(Reader* r, const char* p, Token token) noexcept nogil:
    cdef size_t length
    r.token = token
    if is_digit(p[0]):
        if not scan_numbered_name(r, p):
            r.token = Token.BAD
    elif 0 < (length := name_length(p)) <= 8:
        r.name, r.cursor = hashed(p, length), p + length
    else:
        scan_name(r, p)


cdef inline uint64_t before_separator(uint64_t bytes) noexcept nogil:
    """Those before the first that is below `-`, as blanks, commas, parentheses and `*` are."""
    cdef uint64_t each = 0x0101010101010101ULL
    cdef uint64_t separators = (bytes - each * c'-') >> 7 & each
    return bytes & (separators - 1) & ~separators


cdef inline void scan_word(Reader* r, const char* p) noexcept nogil:
    """Guesses that it is a keyword of up to eight letters, which is its own hash."""
    cdef uint64_t hash = before_separator(eight_bytes(p))
    cdef const Word* word = first_slot(&KEYWORDS, hash)
    while word.hash != hash and word.length:
        word += 1
    if 0 < word.length <= 8 and ends_word(p[word.length]):
        r.token, r.number, r.cursor = <Token>word.value, word.number, p + word.length
    else:
        scan_any_word(r, p)


cdef void scan_any_word(Reader* r, const char* p) noexcept nogil:
    cdef const char* end = past_name(p)
    cdef Name name = hashed(p, end - p)
    cdef const Word* keyword = look_up(&KEYWORDS, &name)
    r.name, r.cursor = name, end
    if end[0] == c':':
        r.token, r.cursor = Token.LABEL_NAME, end + 1
    elif keyword != NULL:
        r.token, r.number = <Token>keyword.value, keyword.number
    elif p[0] == c'i' and 1 < end - p < 12 and past_digits(p + 1) == end:
        r.token = Token.INTEGER_TYPE
        scan_digits(r, p + 1)
    else:
        r.token = Token.FLOAT_LITERAL if memcmp(p, b"f0x", 3) == 0 else Token.WORD


cdef inline void scan_number(Reader* r, const char* p) noexcept nogil:
    cdef const char* digits = p + (not is_digit(p[0]))
    scan_digits(r, digits)
    r.token = Token.INTEGER
    if r.cursor == digits or not ends_word(r.cursor[0]):
        scan_float_or_label(r, p)
    elif p[0] == c'-':
        r.number = 0 - r.number


cdef void scan_float_or_label(Reader* r, const char* p) noexcept nogil:
    """Only finds the end of a float: what its text means depends on the type."""
    cdef const char* end = past_name(p + 1)
    if end[0] == c':':
        if past_digits(p) != end:
            r.name = hashed(p, past_name(p) - p)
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


cdef inline Token rare_token(Reader* r, const char* p) noexcept nogil:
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
        scan_any_word(r, p)
        return r.token
    if p == r.text_end:
        r.cursor = p
        return Token.END
    return Token.BAD


cdef void scan_rare(Reader* r, const char* p) noexcept nogil:
    cdef const char* end
    while (end := past_attachment(r, p) if p[0] == c',' else past_filler(p)) != NULL:
        p = past_line_ends(end)
        if OPENED_BY[<uint8_t>p[0]] and p[0] != c',':
            break
    if p == r.start:
        r.token = rare_token(r, p)
    else:
        seek(r, p)  # finds no more filler, so this recurses only once


cdef inline const char* past_line_ends(const char* p) noexcept nogil:
    """And the usual indent."""
    while p[0] == c'\n':
        p += 3 if memcmp(p + 1, b"  ", 2) == 0 else 1
    return p


cdef void advance(Reader* r) noexcept nogil:
    cdef const char* p = r.cursor
    p = p + 1 if p[0] == c' ' else p
    cdef Token token = <Token>OPENED_BY[<uint8_t>p[0]]
    while True:
        r.start = p
        if token == Token.WORD:
            scan_word(r, p)
        elif token >= Token.COMMA and (token != Token.COMMA or p[1 + (p[1] == c' ')] > c'!'):
            r.token, r.cursor = token, p + 1
        elif token == Token.LOCAL_NAME or token == Token.GLOBAL_NAME:
            scan_after_sigil(r, p + 1, token)
        elif p[0] == c'\n':
            p = past_line_ends(p)
            token = <Token>OPENED_BY[<uint8_t>p[0]]
            continue
        elif token == Token.INTEGER:
            scan_number(r, p)
        elif token != Token.METADATA_NAME:
            scan_rare(r, p)
        elif in_name(p[1]):
            scan_after_sigil(r, p + 1, token)
        else:
            r.token, r.cursor = Token.BANG, p + 1
        return


# Errors

cdef const char* spelling(Token token) noexcept nogil:
    return SPELLINGS[<int>token]


cdef void ends_early(Reader* r, const char* wanted) noexcept nogil:
    cdef const char* end = r.text_end
    while end > r.text and <uint8_t>end[-1] <= c' ':
        end -= 1
    cdef const char* line = end
    while line > r.text and line[-1] != c'\n' and end - line < LONGEST_SHOWN:
        line -= 1
    line = past_blanks(line)
    cdef Name last = Name(line, end - line, 0)
    invalid(end - r.text + 1, r.arena.format(
        "expected %s, but the text ends after '%s'", wanted, shown(r, &last)
    ))


cdef void expected(Reader* r, const char* wanted) noexcept nogil:
    cdef Name found = Name(r.start, r.cursor - r.start, 0)
    if r.token == Token.END:
        ends_early(r, wanted)
    if r.token == Token.BAD and r.start[0] == c'"' and found.length == 1:
        invalid(here(r), "this string is never closed")
    while <uint8_t>r.start[found.length] >> 6 == 2:  # the rest of a UTF-8 character
        found.length += 1
    invalid(here(r), r.arena.format("expected %s, found '%s'", wanted, shown(r, &found)))


cdef void expected_token(Reader* r, Token wanted) noexcept nogil:
    expected(r, r.arena.format("'%s'", spelling(wanted)))


cdef uint64_t read_count(Reader* r, uint64_t most, const char* what) noexcept nogil:
    cdef uint64_t count = r.number
    if r.token != Token.INTEGER or r.start[0] == c'-':
        expected(r, what)
    if count > most or r.cursor - r.start > 19:
        expected(r, r.arena.format("%s of at most %llu", what, <unsigned long long>most))
    advance(r)
    return count


cdef uint32_t read_alignment(Reader* r) noexcept nogil:
    cdef uint64_t alignment = r.number
    if r.token != Token.INTEGER or not is_power_of_two(alignment) or alignment > 1ULL << 32:
        expected(r, "an alignment that is a power of two")
    advance(r)
    return min(alignment, <uint64_t>MAX_ALIGNMENT)
