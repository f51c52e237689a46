"""Passes over what the parser need not see. Each of these returns an end, or NULL."""

# Of the bracket that opens at `text`.
cdef extern const char* past_brackets(const char* text) noexcept nogil
# Of the white space, comment or debug record at `p`.
cdef extern const char* past_trivia(const char* p) noexcept nogil
