"""Splits the text into tokens, one ahead of the parser."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.reader.state cimport Name, Reader
from gcnback._core.reader.tokens cimport Token

# Passes over comments, debug records and the metadata attached to instructions, of which it notes
# what matters. What is no token becomes Token.BAD, for the parser to report.
cdef void advance(Reader* r) noexcept nogil
# The end of the bracket that opens at `text`, or NULL.
cdef const char* past_brackets(const char* text) noexcept nogil
# Passes over the bracket that the next token opens.
cdef int skip_brackets(Reader* r) except -1 nogil
# Refuses the next token.
cdef int expected(Reader* r, const char* wanted) except -1 nogil
cdef int expected_token(Reader* r, Token wanted) except -1 nogil
cdef const char* spelling(Token token) noexcept nogil
# An integer from 0 to `most`.
cdef uint64_t read_count(Reader* r, uint64_t most, const char* what) except? -1 nogil
# The number after `align`.
cdef uint32_t read_alignment(Reader* r) except 0 nogil
# The token of a word that keywords.table has in quotes, else Token.WORD.
cdef Token quoted_word(const Name* name) noexcept nogil


cdef inline void seek(Reader* r, const char* text) noexcept nogil:
    r.cursor = text
    advance(r)


cdef inline bint accept(Reader* r, Token token) noexcept nogil:
    if r.token != token:
        return False
    advance(r)
    return True


cdef inline int expect(Reader* r, Token token) except -1 nogil:
    return 0 if accept(r, token) else expected_token(r, token)


cdef inline bint is_digit(char c) noexcept nogil:
    return c'0' <= c <= c'9'


cdef inline int hex_digit(char c) noexcept nogil:
    """-1 if it is none."""
    if is_digit(c):
        return c - c'0'
    return (c | 32) - c'a' + 10 if c'a' <= c | 32 <= c'f' else -1
