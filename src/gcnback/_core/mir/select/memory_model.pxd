"""The memory model: the cache controls, waits and invalidations that scopes and orderings need."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern uint32_t cache_controls(const Selector* s, const Node* access) noexcept nogil
# What goes before and after an access or a fence.
cdef extern void emit_release(Selector* s, const Node* n) noexcept nogil
cdef extern void emit_acquire(Selector* s, const Node* n) noexcept nogil
# Before a store that is not atomic, given its cache controls.
cdef extern void keep_from_overtaking(Selector* s, uint32_t controls) noexcept nogil
cdef extern void select_barrier(Selector* s, const Node* n) noexcept nogil
cdef extern void select_fence(Selector* s, const Node* n) noexcept nogil
