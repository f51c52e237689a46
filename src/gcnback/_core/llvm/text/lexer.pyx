"""The lexer is hand-written, and takes about a quarter of the reader's time, so it guesses.

A table gives the token that a first character most often begins. A keyword of up to eight letters
is found with one load, as its own hash. Whatever fails a guess takes a slower, general path.
"""
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memchr, memcmp

from gcnback._core.llvm.build.names cimport (
    LONGEST_SHOWN, PADDING, Lexicon, Name, Word, eight_bytes, first_of, first_slot, hashed,
    hex_digit, is_digit, look_up, name_length, past_blanks, past_name, past_number,
)
from gcnback._core.llvm.build.state cimport shown
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.llvm.text.tokens cimport Token, as_foreign_word
from gcnback._core.llvm.text.trivia cimport past_brackets, past_trivia
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.errors cimport invalid, unsupported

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


cdef void skip_brackets(Parser* p) noexcept nogil:
    cdef const char* end = past_brackets(p.start)
    if end == NULL:
        invalid(here(p), p.arena.format("this '%c' is never closed", p.start[0]))
    seek(p, end)


# Each of these scans from `p`, and leaves the cursor at the end of what it found.

cdef void scan_name(Parser* p, const char* at) noexcept nogil:
    cdef const char* end = past_name(at)
    p.name, p.cursor = hashed(at, end - at), end
    if end == at and not (at[0] == c'"' and scan_string(p, at) and hash_quoted_name(&p.name)):
        p.token = Token.BAD


cdef inline void scan_digits(Parser* p, const char* at) noexcept nogil:
    p.cursor = past_number(at, &p.number)


cdef inline bint scan_numbered_name(Parser* p, const char* at) noexcept nogil:
    scan_digits(p, at)
    p.name.text, p.name.length, p.name.hash = at, 0, p.number
    return p.cursor - at <= 10 and p.number < 0xFFFFFFFFU


cdef void unescape(Parser* p, Name* name) noexcept nogil:
    cdef char* plain = p.arena.make[char](name.length + PADDING)
    cdef const char* at = name.text
    cdef uint32_t length = 0
    while at < name.text + name.length:
        plain[length] = at[0]
        if at[0] == c'\\' and at[1] == c'\\':
            at += 1
        elif at[0] == c'\\' and hex_digit(at[1]) >= 0 and hex_digit(at[2]) >= 0:
            plain[length] = hex_digit(at[1]) << 4 | hex_digit(at[2])
            at += 2
        at += 1
        length += 1
    name.text, name.length = plain, length


cdef bint scan_string(Parser* p, const char* at) noexcept nogil:
    cdef const char* end = first_of(at + 1, c'"', c'\\', c'\0')
    cdef bint has_escapes = end[0] == c'\\'
    if has_escapes:
        end = first_of(end, c'"', c'\0')
    if not end[0]:
        p.cursor = at + 1
        return False
    p.name.text, p.name.length, p.cursor = at + 1, end - at - 1, end + 1
    if has_escapes:
        unescape(p, &p.name)
    return True


cdef bint hash_quoted_name(Name* name) noexcept nogil:
    name[0] = hashed(name.text, name.length)
    return name.length and not memchr(name.text, 0, name.length)


cdef inline void scan_after_sigil(Parser* p, const char* at, Token token) noexcept nogil:
    cdef size_t length
    p.token = token
    if is_digit(at[0]):
        if not scan_numbered_name(p, at):
            p.token = Token.BAD
    elif 0 < (length := name_length(at)) <= 8:
        p.name, p.cursor = hashed(at, length), at + length
    else:
        scan_name(p, at)


cdef inline uint64_t before_separator(uint64_t bytes) noexcept nogil:
    """Keeps the bytes before the first below `-`, as blanks, commas, parentheses and `*` are."""
    cdef uint64_t each = 0x0101010101010101ULL
    cdef uint64_t separators = (bytes - each * c'-') >> 7 & each
    return bytes & (separators - 1) & ~separators


cdef inline void scan_word(Parser* p, const char* at) noexcept nogil:
    """Guesses that it is a keyword of up to eight letters, which is its own hash."""
    cdef uint64_t hash = before_separator(eight_bytes(at))
    cdef const Word* word = first_slot(&KEYWORDS, hash)
    while word.hash != hash and word.length:
        word += 1
    if 0 < word.length <= 8 and ends_word(at[word.length]):
        p.token, p.number, p.cursor = <Token>word.value, word.number, at + word.length
    else:
        scan_any_word(p, at)


cdef void scan_any_word(Parser* p, const char* at) noexcept nogil:
    cdef const char* end = past_name(at)
    cdef Name name = hashed(at, end - at)
    cdef const Word* keyword = look_up(&KEYWORDS, &name)
    p.name, p.cursor = name, end
    if end[0] == c':':
        p.token, p.cursor = Token.LABEL_NAME, end + 1
    elif keyword != NULL:
        p.token, p.number = <Token>keyword.value, keyword.number
    elif at[0] == c'i' and 1 < end - at < 12 and past_digits(at + 1) == end:
        p.token = Token.INTEGER_TYPE
        scan_digits(p, at + 1)
    else:
        p.token = Token.FLOAT_LITERAL if memcmp(at, b"f0x", 3) == 0 else Token.WORD


cdef inline void scan_number(Parser* p, const char* at) noexcept nogil:
    cdef const char* digits = at + (not is_digit(at[0]))
    scan_digits(p, digits)
    p.token = Token.INTEGER
    if p.cursor == digits or not ends_word(p.cursor[0]):
        scan_float_or_label(p, at)
    elif at[0] == c'-':
        p.number = 0 - p.number


cdef void scan_float_or_label(Parser* p, const char* at) noexcept nogil:
    """Only finds the end of a float: what its text means depends on the type."""
    cdef const char* end = past_name(at + 1)
    if end[0] == c':':
        if past_digits(at) != end:
            p.name = hashed(at, past_name(at) - at)
        elif not scan_numbered_name(p, at):
            p.token = Token.BAD
            return
        p.token, p.cursor = Token.LABEL_NAME, end + 1
        return
    if end[0] == c'+' and end[-1] | 32 == c'e':
        end = past_digits(end + 1)
    elif end[0] == c'(' and end[-1] == c'n':
        end = past_payload(end)
    p.token, p.cursor = Token.FLOAT_LITERAL, end


cdef const char* past_payload(const char* p) noexcept nogil:
    """Passes the payload of a NaN, in parentheses, if there is one."""
    cdef const char* end = past_name(p + 1)
    return end + 1 if end[0] == c')' else p


cdef inline Token rare_token(Parser* p, const char* at) noexcept nogil:
    cdef char c = at[0]
    p.cursor = at + 1
    if c == c'"':
        if not scan_string(p, at):
            return Token.BAD
        if p.cursor[0] != c':':
            return Token.STRING
        p.cursor += 1
        return Token.LABEL_NAME if hash_quoted_name(&p.name) else Token.BAD
    if c == c'#':
        return Token.GROUP if is_digit(at[1]) and scan_numbered_name(p, at + 1) else Token.BAD
    if c == c'.' and at[1] == c'.' and at[2] == c'.' and not in_name(at[3]):
        p.cursor = at + 3
        return Token.DOTS
    if c == c'$' and past_name(at)[0] != c':':
        scan_after_sigil(p, at + 1, Token.COMDAT_NAME)
        return p.token
    if in_name(c):
        scan_any_word(p, at)
        return p.token
    if at == p.text_end:
        p.cursor = at
        return Token.END
    return Token.BAD


cdef void scan_comma(Parser* p, const char* comma) noexcept nogil:
    """It may begin an attachment."""
    cdef const char* at = comma + 1
    p.token, p.cursor = Token.COMMA, at
    while 0 < at[0] <= c' ':
        at += 1
    if at[0] != c'!' or not c'a' <= at[1] | 32 <= c'z':
        return
    cdef Name kind = Name(at + 1, past_name(at + 1) - at - 1, 0)
    cdef const char* node = past_blanks(kind.text + kind.length)
    if node[0] != c'!':
        return
    at = past_name(node + 1)
    if not is_digit(node[1]):
        at = past_brackets(at) if at[0] == c'{' or at[0] == c'(' else NULL
    if at != NULL:
        p.token, p.name, p.node, p.cursor = Token.ATTACHMENT, kind, node, at


cdef void scan_rare(Parser* p, const char* at) noexcept nogil:
    cdef const char* end
    while (end := past_trivia(at)) != NULL:
        at = past_line_ends(end)
        if OPENED_BY[<uint8_t>at[0]]:
            break
    if at == p.start:
        p.token = rare_token(p, at)
    else:
        seek(p, at)  # It finds no more trivia, so this recurses only once.


cdef inline const char* past_line_ends(const char* p) noexcept nogil:
    """Passes the usual indent after each, too."""
    while p[0] == c'\n':
        p += 3 if memcmp(p + 1, b"  ", 2) == 0 else 1
    return p


cdef inline bint may_attach(const char* comma) noexcept nogil:
    """An attachment begins with `, !`. More blanks, which sort below `!`, may hide one too."""
    return comma[1 + (comma[1] == c' ')] <= c'!'


cdef void advance(Parser* p) noexcept nogil:
    cdef const char* at = p.cursor
    at = at + 1 if at[0] == c' ' else at
    cdef Token token = <Token>OPENED_BY[<uint8_t>at[0]]
    while True:
        p.start = at
        if token == Token.WORD:
            scan_word(p, at)
        elif token >= Token.COMMA and (token != Token.COMMA or not may_attach(at)):
            p.token, p.cursor = token, at + 1
        elif token == Token.LOCAL_NAME or token == Token.GLOBAL_NAME:
            scan_after_sigil(p, at + 1, token)
        elif at[0] == c'\n':
            at = past_line_ends(at)
            token = <Token>OPENED_BY[<uint8_t>at[0]]
            continue
        elif token == Token.INTEGER:
            scan_number(p, at)
        elif token == Token.COMMA:
            scan_comma(p, at)
        elif token != Token.METADATA_NAME:
            scan_rare(p, at)
        elif in_name(at[1]):
            scan_after_sigil(p, at + 1, token)
        else:
            p.token, p.cursor = Token.BANG, at + 1
        return


# Errors

cdef const char* spelling(Token token) noexcept nogil:
    return SPELLINGS[<int>token]


cdef void ends_early(Parser* p, const char* wanted) noexcept nogil:
    cdef const char* end = p.text_end
    while end > p.text and <uint8_t>end[-1] <= c' ':
        end -= 1
    cdef const char* line = end
    while line > p.text and line[-1] != c'\n' and end - line < LONGEST_SHOWN:
        line -= 1
    line = past_blanks(line)
    cdef Name last = Name(line, end - line, 0)
    invalid(end - p.text + 1, p.arena.format(
        "expected %s, but the text ends after '%s'", wanted, shown(p.b, &last)
    ))


cdef void expected(Parser* p, const char* wanted) noexcept nogil:
    cdef Name found = Name(p.start, p.cursor - p.start, 0)
    if p.token == Token.END:
        ends_early(p, wanted)
    if p.token == Token.BAD and p.start[0] == c'"' and found.length == 1:
        invalid(here(p), "this string is never closed")
    while <uint8_t>p.start[found.length] >> 6 == 2:  # the rest of a UTF-8 character
        found.length += 1
    invalid(here(p), p.arena.format("expected %s, found '%s'", wanted, shown(p.b, &found)))


cdef void expected_token(Parser* p, Token wanted) noexcept nogil:
    expected(p, p.arena.format("'%s'", spelling(wanted)))


cdef uint64_t read_count(Parser* p, uint64_t most, const char* what) noexcept nogil:
    cdef uint64_t count = p.number
    if p.token != Token.INTEGER or p.start[0] == c'-':
        expected(p, what)
    if count > most or p.cursor - p.start > 19:
        expected(p, p.arena.format("%s of at most %llu", what, <unsigned long long>most))
    advance(p)
    return count


cdef uint32_t read_alignment(Parser* p) noexcept nogil:
    cdef uint64_t alignment = p.number
    if p.token != Token.INTEGER or not is_power_of_two(alignment) or alignment > 1ULL << 32:
        expected(p, "an alignment that is a power of two")
    advance(p)
    return min(alignment, <uint64_t>MAX_ALIGNMENT)


cdef void refuse_foreign_word(Parser* p) noexcept nogil:
    if as_foreign_word(p.token) >= 0:
        unsupported(here(p), p.arena.format("'%s' is not supported", spelling(p.token)))
    if p.token == Token.BAD and p.start[0] == c'^' and is_digit(p.start[1]):
        unsupported(here(p), "the summaries of ThinLTO are not supported")
    if p.token == Token.WORD and p.start[0] in b"su" and memcmp(p.start + 1, b"0x", 2) == 0:
        unsupported(here(p), "integers in hexadecimal are not supported")
