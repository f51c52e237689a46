"""Reads attributes, and keeps the little of them that code depends on."""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.llvm.build.state cimport Function, Parameter, Reader, Type
from gcnback._core.llvm.text.tokens cimport Token

# They must suit `parameter.type`.
cdef extern void read_parameter_attributes(Reader* r, Parameter* parameter) noexcept nogil
# A result's attributes and the type after them, which in a call may be the whole function's.
cdef extern Type* read_result(Reader* r, Parameter* result) noexcept nogil
# Those of a call are passed over if `function` is NULL.
cdef extern void read_function_attributes(Reader* r, Function* function) noexcept nogil
# `attributes #0 = { ... }`
cdef extern void read_attribute_group(Reader* r) noexcept nogil
# Fills what the function leaves unstated from its groups.
cdef extern void merge_groups(Reader* r, Function* function) noexcept nogil
# A setting's value as a number. "true", and a key that stands alone, are 1.
cdef extern int64_t stated_number(
    Reader* r, Function* function, Token key, uint32_t otherwise
) noexcept nogil
# The calling convention that comes next, as CCC, AMDGPU_KERNEL, AMDGPU_GFX or a shader's.
cdef extern Token read_convention(Reader* r) noexcept nogil
# Code outside the module would see that all of its functions follow one convention.
cdef extern void refuse_mixture(Reader* r, uint32_t position) noexcept nogil
