"""The addresses of functions, and of variables outside LDS."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.mir.ir cimport Operand, Value
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.module.symbols cimport SymbolRef

# An SGPR pair: `value`, or a new one if that is NULL. For `symbol`, see module/symbols.pxd.
cdef extern Operand emit_address(Selector* s, Value* value, SymbolRef symbol) noexcept nogil
cdef extern void select_address(Selector* s, Node* n) noexcept nogil
