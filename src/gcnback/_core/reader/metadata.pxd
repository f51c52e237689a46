"""Passes over metadata, and reads the little of it that code depends on."""
from libc.stdint cimport uint32_t

from gcnback._core.reader.state cimport Reader

# `!name = ...`
cdef int read_metadata_definition(Reader* r) except -1 nogil
# Passes `!0`, `!{...}`, `!"text"` or `!DIExpression(...)`.
cdef int skip_metadata(Reader* r) except -1 nogil
# The flag RELAXED, if the instruction just read has an !fpmath that allows it.
cdef int stated_accuracy(Reader* r) except -1 nogil
# Goes to the first element of the tuple that stands, or is named, at `text`.
cdef int enter_tuple(Reader* r, const char* text) except -1 nogil
# Of a !reqd_work_group_size whose node is named at `text`.
cdef int read_required_size(Reader* r, const char* text, uint32_t* size) except -1 nogil


cdef inline int accuracy_flag(Reader* r) except -1 nogil:
    return 0 if r.fpmath == NULL else stated_accuracy(r)
