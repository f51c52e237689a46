"""What a kernel starts with: preloaded registers and its arguments."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Node
from gcnback._core.mir.ir cimport Operand
from gcnback._core.mir.select.state cimport Selector
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Input
from gcnback._core.target.processor cimport Feature, Target, has

# Emits their code at the end of the current block, the empty entry, and gives them their results.
cdef extern void select_inputs(Selector* s, Vec[Node*] leaves) noexcept nogil
cdef extern Operand unpacked_id(Selector* s, Operand packed, uint32_t axis) noexcept nogil
# One of `architected_inputs`.
cdef extern Operand architected_id(Selector* s, uint32_t input) noexcept nogil
cdef extern void select_wave_id(Selector* s, Node* n) noexcept nogil


cdef inline uint32_t architected_inputs(const Target* target) noexcept nogil:
    """Any code can read these from the trap handler's registers, so calls do not pass them."""
    return 7 << Input.WORKGROUP_X if has(target, Feature.ARCHITECTED_WORKGROUP_IDS) else 0
