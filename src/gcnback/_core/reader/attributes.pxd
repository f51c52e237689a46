"""Reads attributes, and keeps the little of them that code depends on."""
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
# Fills what the function leaves unstated from its groups.
cdef void merge_groups(Reader* r, Function* function) noexcept nogil
# A setting's value as a number. "true", and a key that stands alone, are 1.
cdef int64_t stated_number(
    Reader* r, Function* function, Token key, uint32_t otherwise
) except -1 nogil
# The calling convention that comes next, as CCC, AMDGPU_KERNEL, AMDGPU_GFX or a shader's.
cdef Token read_convention(Reader* r) except Token.BAD nogil
# Code outside the module would see that all of its functions follow one convention.
cdef int refuse_mixture(Reader* r, uint32_t position) except -1 nogil
