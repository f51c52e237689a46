"""Gives a function's parameters their values, and lays out the arguments of a kernel."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Parameter

# Call it for each parameter of the function being read, in order.
cdef extern Node** parameter_value(Builder* b, const Parameter* parameter) noexcept nogil
# Before that. It takes the parameter that points to a large result, if there is one.
# This follows the parameters.
cdef extern void find_variadic_arguments(Builder* b) noexcept nogil
cdef extern void find_result_address(Builder* b) noexcept nogil
# The address of the kernel's hidden arguments.
cdef extern Node* hidden_arguments(Builder* b) noexcept nogil
