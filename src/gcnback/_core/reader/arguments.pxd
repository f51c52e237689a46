"""Gives a function's parameters their values, and lays out the arguments of a kernel."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.state cimport Function, Parameter, Reader

# Call it for each parameter of the function being read, in order.
cdef Node** parameter_value(Reader* r, const Parameter* parameter) except NULL nogil
# The address of the kernel's hidden arguments. A plain function gets it as one more parameter.
cdef Node* hidden_arguments(Reader* r, Function* function) except NULL nogil
# Once all bodies are read: makes every call pass that parameter on.
cdef int pass_hidden_arguments(Reader* r) except -1 nogil
