"""Selects the operations that look across the lanes of a wave."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# Sets `whole_wave` of what feeds `wwm` and `strict_wqm`.
cdef extern void assign_modes(Selector* s, Vec[Node*] roots) noexcept nogil

# nodes.table names these.
cdef extern void select_ballot(Selector* s, Node* n) noexcept nogil
cdef extern void select_inverse_ballot(Selector* s, Node* n) noexcept nogil
cdef extern void select_quad_vote(Selector* s, Node* n) noexcept nogil
cdef extern void select_live_mask(Selector* s, Node* n) noexcept nogil
cdef extern void select_discard(Selector* s, Node* n) noexcept nogil
cdef extern void select_start(Selector* s, Node* n) noexcept nogil
cdef extern void select_lane_read(Selector* s, Node* n) noexcept nogil
cdef extern void select_lane_write(Selector* s, Node* n) noexcept nogil
cdef extern void select_dpp(Selector* s, Node* n) noexcept nogil
cdef extern void select_dpp8(Selector* s, Node* n) noexcept nogil
cdef extern void select_row_permute(Selector* s, Node* n) noexcept nogil
cdef extern void select_permute_by_lane(Selector* s, Node* n) noexcept nogil
cdef extern void select_row_swap(Selector* s, Node* n) noexcept nogil
cdef extern void select_wave_permute(Selector* s, Node* n) noexcept nogil
cdef extern void select_swizzle(Selector* s, Node* n) noexcept nogil
cdef extern void select_permute(Selector* s, Node* n) noexcept nogil
cdef extern void select_set_inactive(Selector* s, Node* n) noexcept nogil
cdef extern void select_inactive_argument(Selector* s, Node* n) noexcept nogil
