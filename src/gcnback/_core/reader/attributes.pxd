"""Reads attributes and metadata, and keeps the little of them that code depends on."""
from libc.stdint cimport uint32_t

from gcnback._core.reader.state cimport Function, Parameter, Reader

cdef int read_parameter_attributes(Reader* r, Parameter* parameter) except -1 nogil
# Those of a call are passed over if `function` is NULL.
cdef int read_function_attributes(Reader* r, Function* function) except -1 nogil
# `attributes #0 = { ... }`
cdef int read_attribute_group(Reader* r) except -1 nogil
# Fills what the function leaves unstated from its groups.
cdef void merge_groups(Function* function) noexcept nogil
# Passes a calling convention, if one comes next, and says whether it is a kernel's.
cdef bint read_convention(Reader* r) except -1 nogil

# `!name = ...`
cdef int read_metadata_definition(Reader* r) except -1 nogil
# Passes `!0`, `!{...}`, `!"text"` or `!DIExpression(...)`.
cdef int skip_metadata(Reader* r) except -1 nogil
# The flag RELAXED, if the instruction just read has an !fpmath that allows it.
cdef int stated_accuracy(Reader* r) except -1 nogil
# Of a !reqd_work_group_size whose node is named at `text`.
cdef int read_required_size(Reader* r, const char* text, uint32_t* size) except -1 nogil


cdef inline int accuracy_flag(Reader* r) except -1 nogil:
    return 0 if r.fpmath == NULL else stated_accuracy(r)
