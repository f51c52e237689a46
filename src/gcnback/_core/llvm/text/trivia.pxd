"""Passes over what the parser need not see. Each of these returns an end, or NULL."""

# This passes the bracket that opens at `text`.
cdef extern const char* past_brackets(const char* text) noexcept nogil
# This passes one run of blanks, a comment or a debug record.
cdef extern const char* past_trivia(const char* p) noexcept nogil
