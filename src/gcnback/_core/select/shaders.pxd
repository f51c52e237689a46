"""A shader's arguments and results, and the instructions that only graphics stages have."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

cdef int select_shader_inputs(Selector* s, Vec[Node*] leaves) except -1 nogil
cdef void select_results(Selector* s, Node* n) noexcept nogil
cdef void select_export(Selector* s, Node* n) noexcept nogil
cdef void select_with_fields(Selector* s, Node* n) noexcept nogil
