"""Exports, interpolation and the other intrinsics of graphics stages."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void ring_table(Builder* b, int detail, Call* call, Node** out) noexcept nogil
# PAL's front end completes 32-bit pointers with its high half.
cdef extern void program_counter(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void export_channels(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void export_pairs(Builder* b, int detail, Call* call, Node** out) noexcept nogil
cdef extern void export_row(Builder* b, int detail, Call* call, Node** out) noexcept nogil
# Before gfx11, an instruction reads the attribute from LDS itself.
cdef extern void interpolate(Builder* b, int op, Call* call, Node** out) noexcept nogil
# From gfx11 on, one loads it across the lanes of each quad, and others apply the weights.
cdef extern void load_parameter(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void weigh(Builder* b, int op, Call* call, Node** out) noexcept nogil
