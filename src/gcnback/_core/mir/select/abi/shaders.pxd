"""A shader's arguments and results, and the instructions that only graphics stages have."""
from gcnback._core.dag.node cimport Node
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

cdef extern void select_shader_inputs(Selector* s, Vec[Node*] leaves) noexcept nogil
cdef extern void select_results(Selector* s, Node* n) noexcept nogil
cdef extern void select_export(Selector* s, Node* n) noexcept nogil
