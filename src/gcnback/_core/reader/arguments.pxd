"""Gives a function's parameters their values, and lays out the arguments of a kernel."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.state cimport Parameter, Reader

# Call it for each parameter of the function being read, in order.
cdef Node** parameter_value(Reader* r, const Parameter* parameter) except NULL nogil
# Before that. It takes the parameter that points to a large result, if there is one.
cdef int find_result_address(Reader* r) except -1 nogil
# The address of the kernel's hidden arguments.
cdef Node* hidden_arguments(Reader* r) except NULL nogil
