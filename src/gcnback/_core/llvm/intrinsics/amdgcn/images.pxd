"""Lowers the image intrinsics. The name says which parts the address has."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

cdef extern void image_access(Builder* b, int detail, Call* call, Node** out) noexcept nogil
