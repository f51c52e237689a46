"""Selects the operations that look across the lanes of a wave."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# Sets `whole_wave` of what feeds `wwm` and `strict_wqm`.
cdef extern void assign_modes(Selector* s, Vec[Node*] roots) noexcept nogil
cdef extern void select_across_lanes(Selector* s, Node* n) noexcept nogil
