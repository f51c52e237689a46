"""Calls, returns, parameters and the stack, by isa/convention.pxd."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# As select_inputs does for a kernel.
cdef int select_function_inputs(Selector* s, Vec[Node*] order) except -1 nogil
# A call, a call_result, a function's return or a dynamic alloca.
cdef int select_stack_operation(Selector* s, Node* n) except -1 nogil
