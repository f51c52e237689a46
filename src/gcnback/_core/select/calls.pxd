"""Calls, returns, parameters and the stack, by isa/convention.pxd."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# As select_inputs does for a kernel.
cdef int select_function_inputs(Selector* s, Vec[Node*] leaves) except -1 nogil
cdef int select_call(Selector* s, Node* n) except -1 nogil
cdef int select_return(Selector* s, Node* n) except -1 nogil
cdef int select_alloca(Selector* s, Node* n) except -1 nogil
cdef int select_restore(Selector* s, Node* n) except -1 nogil
