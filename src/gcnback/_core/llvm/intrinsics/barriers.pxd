"""Split barriers, the number of a wave, and fences that order only LDS."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

# `part` is a BarrierPart.
cdef extern void half_barrier(Reader* r, int part, Call* call, Node** out) noexcept nogil
cdef extern void wave_id(Reader* r, int _, Call* call, Node** out) noexcept nogil
# The flag ONLY_LDS, if the fence just read has an !mmra that says so.
cdef extern int fenced_memory(Reader* r) noexcept nogil
