"""What a wave can learn about its launch."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void launch_input(Builder* b, int input, Call* call, Node** out) noexcept nogil
cdef extern void implicit_arguments(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void lanes_in_wave(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void is_in_aperture(Builder* b, int space, Call* call, Node** out) noexcept nogil
cdef extern void static_lds_size(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void relocated_constant(Builder* b, int _, Call* call, Node** out) noexcept nogil
