"""Splits the text into tokens, one ahead of the parser."""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp

from gcnback._core.reader.state cimport Reader
from gcnback._core.reader.tokens cimport Token

# Passes over comments, debug records and the metadata attached to instructions, of which it notes
# what matters. What is no token becomes Token.BAD, for the parser to report.
cdef void advance(Reader* r) noexcept nogil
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

# The rare ways out of `advance`. Declared here, they stay out of line, and it needs no frame.
cdef void scan_name(Reader* r, const char* p) noexcept nogil
cdef void scan_any_word(Reader* r, const char* p) noexcept nogil
cdef void scan_float_or_label(Reader* r, const char* p) noexcept nogil
cdef void scan_rare(Reader* r, const char* p) noexcept nogil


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


cdef inline int pass_assigned(Reader* r) except -1 nogil:
    """Passes a name and the `=` after it."""
    if memcmp(r.cursor, b" = ", 3) == 0:
        seek(r, r.cursor + 2)
        return 0
    advance(r)
    return expect(r, Token.EQUALS)
