"""Reads attributes and metadata, and keeps the little of them that code depends on."""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.reader.state cimport Function, Parameter, Reader, Type
from gcnback._core.reader.tokens cimport Token

# They must suit `parameter.type`.
cdef int read_parameter_attributes(Reader* r, Parameter* parameter) except -1 nogil
# A result's attributes and the type after them, which in a call may be the whole function's.
cdef Type* read_result(Reader* r, Parameter* result) except NULL nogil
# Those of a call are passed over if `function` is NULL.
cdef int read_function_attributes(Reader* r, Function* function) except -1 nogil
# `attributes #0 = { ... }`
cdef int read_attribute_group(Reader* r) except -1 nogil
# Once all are read, for `stated_number`.
cdef void sort_groups(Reader* r) noexcept nogil
# Fills what the function leaves unstated from its groups.
cdef void merge_groups(Function* function) noexcept nogil
# A string attribute's value as a number. "true", and a key that stands alone, are 1.
cdef int64_t stated_number(
    Reader* r, Function* function, const char* key, uint32_t otherwise
) except -1 nogil
# The calling convention that comes next, as CCC, AMDGPU_KERNEL, AMDGPU_GFX or a shader's.
cdef Token read_convention(Reader* r) except Token.BAD nogil
# Code outside the module would see that all of its functions follow one convention.
cdef int refuse_mixture(Reader* r, uint32_t position) except -1 nogil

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
