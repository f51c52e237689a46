"""Passes over what the parser need not see. Each of these returns an end, or NULL."""
from gcnback._core.llvm.build.state cimport Reader

# Of the bracket that opens at `text`.
cdef extern const char* past_brackets(const char* text) noexcept nogil
# Of the white space, comment or debug record at `p`.
cdef extern const char* past_filler(const char* p) noexcept nogil
# Of the `, !kind !node` at `p`, of which it notes what matters.
cdef extern const char* past_attachment(Reader* r, const char* p) noexcept nogil
