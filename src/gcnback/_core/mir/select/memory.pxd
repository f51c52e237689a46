"""Selects loads, stores and atomics, with their addressing modes."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_access(Selector* s, Node* n) noexcept nogil
cdef extern uint32_t scalar_load_opcode(uint32_t size) noexcept nogil
