"""Passes over metadata, and reads the little of it that code depends on."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Reader

# `!name = ...`
cdef extern void read_metadata_definition(Reader* r) noexcept nogil
# Passes `!0`, `!{...}`, `!"text"` or `!DIExpression(...)`.
cdef extern void skip_metadata(Reader* r) noexcept nogil
# The flag RELAXED, if the instruction just read has an !fpmath that allows it.
cdef extern int stated_accuracy(Reader* r) noexcept nogil
# Goes to the first element of the tuple that stands, or is named, at `text`.
cdef extern void enter_tuple(Reader* r, const char* text) noexcept nogil
# Of a !reqd_work_group_size whose node is named at `text`.
cdef extern void read_required_size(Reader* r, const char* text, uint32_t* size) noexcept nogil


cdef inline int accuracy_flag(Reader* r) noexcept nogil:
    return 0 if r.fpmath == NULL else stated_accuracy(r)
