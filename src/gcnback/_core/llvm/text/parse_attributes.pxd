"""Parses attributes and calling conventions."""
from gcnback._core.llvm.build.state cimport Call, Function, Parameter, Type
from gcnback._core.llvm.build.vocabulary cimport Convention
from gcnback._core.llvm.text.state cimport Parser

# They must suit `parameter.type`.
cdef extern void read_parameter_attributes(Parser* p, Parameter* parameter) noexcept nogil
# This reads a result's attributes and the type after them, which in a call may be the function's.
cdef extern Type* read_result(Parser* p, Parameter* result) noexcept nogil
cdef extern void read_function_attributes(Parser* p, Function* function) noexcept nogil
# Only their promises about inputs count.
cdef extern void read_call_attributes(Parser* p, Call* call) noexcept nogil
# This reads `attributes #0 = { ... }`.
cdef extern void read_attribute_group(Parser* p) noexcept nogil
# This gives CCC if none comes next.
cdef extern Convention read_convention(Parser* p) noexcept nogil
