"""Calls, returns, parameters and the stack, by target/abi/calling_convention.pxd."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# As select_inputs does for a kernel.
cdef extern void select_function_inputs(Selector* s, Vec[Node*] leaves) noexcept nogil
cdef extern void select_call(Selector* s, Node* n) noexcept nogil
cdef extern void select_return(Selector* s, Node* n) noexcept nogil
cdef extern void select_alloca(Selector* s, Node* n) noexcept nogil
cdef extern void select_restore(Selector* s, Node* n) noexcept nogil
# This is the return address in an entry point. A function's is among its inputs.
cdef extern void select_no_caller(Selector* s, Node* n) noexcept nogil
