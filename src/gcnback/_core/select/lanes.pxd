"""Selects the operations that look across the lanes of a wave."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# Sets `whole_wave` of what feeds `wwm` and `strict_wqm`.
cdef void assign_modes(Selector* s, Vec[Node*] roots) noexcept nogil
cdef int select_across_lanes(Selector* s, Node* n) except -1 nogil
