"""Selects loads, stores and atomics, with their addressing modes."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

cdef int select_access(Selector* s, Node* n) except -1 nogil
cdef uint32_t scalar_load_opcode(uint32_t size) noexcept nogil
