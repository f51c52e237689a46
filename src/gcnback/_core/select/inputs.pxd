"""What a kernel starts with: preloaded registers and its arguments."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.mir.ir cimport Operand
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# Emits their code at the end of the current block, the empty entry, and gives them their results.
cdef void select_inputs(Selector* s, Vec[Node*] order) noexcept nogil
cdef Operand unpacked_id(Selector* s, Operand packed, uint32_t axis) noexcept nogil
