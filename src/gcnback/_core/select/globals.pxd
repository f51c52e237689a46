"""The addresses of functions, and of variables outside LDS."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.mir.ir cimport Operand, Value
from gcnback._core.select.state cimport Selector

# An SGPR pair: `value`, or a new one if that is NULL. For `symbol`, see isa/symbols.pxd.
cdef Operand emit_address(Selector* s, Value* value, uint32_t symbol) noexcept nogil
cdef int select_address(Selector* s, Node* n) except -1 nogil
