"""Chains of compute shaders, each of which jumps to the next and never comes back."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call, Function

# This applies `amdgpu-dynamic-vgpr-block-size` to an entry point.
cdef extern void choose_vgpr_block(Builder* b, Function* function) noexcept nogil
cdef extern void jump_to_next(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void start_whole_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void with_inactive_argument(Builder* b, int _, Call* call, Node** out) noexcept nogil
