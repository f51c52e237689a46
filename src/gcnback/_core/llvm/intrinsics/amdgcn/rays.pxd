"""The intrinsics of ray queries. target/isa/rays.pxd describes their instructions."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void intersect_ray(Builder* b, int _, Call* call, Node** out) noexcept nogil
cdef extern void move_ray(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void traverse_stack(Builder* b, int op, Call* call, Node** out) noexcept nogil
