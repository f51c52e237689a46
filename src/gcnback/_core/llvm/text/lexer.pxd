"""Splits the text into tokens, one ahead of the parser."""
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp

from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.text.tokens cimport Token

# Passes over comments, debug records and the metadata attached to instructions, of which it notes
# what matters. What is no token becomes Token.BAD, for the parser to report.
cdef extern void advance(Reader* r) noexcept nogil
# Passes over the bracket that the next token opens.
cdef extern void skip_brackets(Reader* r) noexcept nogil
# Refuses the next token.
cdef extern void expected(Reader* r, const char* wanted) noexcept nogil
cdef extern void expected_token(Reader* r, Token wanted) noexcept nogil
cdef extern const char* spelling(Token token) noexcept nogil
# An integer from 0 to `most`.
cdef extern uint64_t read_count(Reader* r, uint64_t most, const char* what) noexcept nogil
# The number after `align`.
cdef extern uint32_t read_alignment(Reader* r) noexcept nogil

# The rare ways out of `advance`. Declared here, they stay out of line, and it needs no frame.
cdef extern void scan_name(Reader* r, const char* p) noexcept nogil
cdef extern void scan_any_word(Reader* r, const char* p) noexcept nogil
cdef extern void scan_float_or_label(Reader* r, const char* p) noexcept nogil
cdef extern void scan_rare(Reader* r, const char* p) noexcept nogil


cdef inline void seek(Reader* r, const char* text) noexcept nogil:
    r.cursor = text
    advance(r)


cdef inline bint accept(Reader* r, Token token) noexcept nogil:
    if r.token != token:
        return False
    advance(r)
    return True


cdef inline void expect(Reader* r, Token token) noexcept nogil:
    if not accept(r, token):
        expected_token(r, token)


cdef inline void pass_assigned(Reader* r) noexcept nogil:
    """Passes a name and the `=` after it."""
    if memcmp(r.cursor, b" = ", 3) == 0:
        seek(r, r.cursor + 2)
        return
    advance(r)
    expect(r, Token.EQUALS)
