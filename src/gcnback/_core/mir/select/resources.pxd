"""Selects buffer and image instructions, and waterfalls where their scalars are divergent."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector

cdef extern void select_resource_access(Selector* s, Node* n) noexcept nogil
# A readlane whose value and lane are both divergent.
cdef extern void select_divergent_lane_read(Selector* s, Node* n) noexcept nogil
