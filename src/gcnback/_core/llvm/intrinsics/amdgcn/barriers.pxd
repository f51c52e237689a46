"""Split and named barriers, and the number of a wave."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# `part` is a BarrierPart.
cdef extern void half_barrier(Builder* b, int part, Call* call, Node** out) noexcept nogil
cdef extern void wave_id(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void signal_and_ask(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void named_barrier(Builder* b, int op, Call* call, Node** out) noexcept nogil
