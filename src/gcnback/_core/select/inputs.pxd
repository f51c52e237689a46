"""What a kernel starts with: preloaded registers and its arguments."""
from gcnback._core.dag.node cimport Node
from gcnback._core.select.state cimport Selector
from gcnback._core.support.arena cimport Vec

# Emits their code at the end of the current block, the empty entry, and gives them their results.
cdef void select_inputs(Selector* s, Vec[Node*] order) noexcept nogil
