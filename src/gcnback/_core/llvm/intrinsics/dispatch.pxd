"""Lowers a call of an intrinsic as its row says."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# `out` has room for the parts of the result.
cdef extern void lower_intrinsic(Builder* b, int row, Call* call, Node** out) noexcept nogil
