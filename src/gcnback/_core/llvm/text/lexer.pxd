"""Splits the text into tokens, one ahead of the parser."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.text.state cimport Parser
from gcnback._core.llvm.text.tokens cimport Token

# This passes over comments and debug records. What is no token becomes Token.BAD, for the parser
# to report. A whole `, !kind !node` is one Token.ATTACHMENT, so that its comma continues no list.
cdef extern void advance(Parser* p) noexcept nogil
# This passes over the bracket that the next token opens.
cdef extern void skip_brackets(Parser* p) noexcept nogil
# This refuses the next token.
cdef extern void expected(Parser* p, const char* wanted) noexcept nogil
cdef extern void expected_token(Parser* p, Token wanted) noexcept nogil
# If the next token is valid IR that is not supported, this refuses it as that.
cdef extern void refuse_foreign_word(Parser* p) noexcept nogil
cdef extern const char* spelling(Token token) noexcept nogil
# This reads an integer from 0 to `most`.
cdef extern uint64_t read_count(Parser* p, uint64_t most, const char* what) noexcept nogil
# This reads the number after `align`.
cdef extern uint32_t read_alignment(Parser* p) noexcept nogil

# These are the rare ways out of `advance`. Declared here, they stay out of line.
cdef extern void scan_name(Parser* p, const char* at) noexcept nogil
cdef extern void scan_any_word(Parser* p, const char* at) noexcept nogil
cdef extern void scan_float_or_label(Parser* p, const char* at) noexcept nogil
cdef extern void scan_comma(Parser* p, const char* comma) noexcept nogil
cdef extern void scan_rare(Parser* p, const char* at) noexcept nogil


cdef inline void seek(Parser* p, const char* text) noexcept nogil:
    p.cursor = text
    advance(p)


cdef inline bint accept(Parser* p, Token token) noexcept nogil:
    if p.token != token:
        return False
    advance(p)
    return True


cdef inline void expect(Parser* p, Token token) noexcept nogil:
    if not accept(p, token):
        expected_token(p, token)


cdef inline void pass_assigned(Parser* p) noexcept nogil:
    """Passes a name and the `=` after it."""
    if p.cursor[0] == c' ' and p.cursor[1] == c'=':
        seek(p, p.cursor + 2)
        return
    advance(p)
    expect(p, Token.EQUALS)
