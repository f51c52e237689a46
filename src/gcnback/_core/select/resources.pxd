"""Selects buffer and image instructions, and waterfalls where their scalars are divergent."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector

cdef int select_resource_access(Selector* s, Node* n) except -1 nogil
# A readlane whose value and lane are both divergent.
cdef void select_divergent_lane_read(Selector* s, Node* n) noexcept nogil
