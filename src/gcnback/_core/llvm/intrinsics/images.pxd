"""Lowers the image intrinsics. The name says which parts the address has."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

cdef extern void image_access(Reader* r, int detail, Call* call, Node** out) noexcept nogil
