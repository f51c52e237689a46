"""Lowers calls of intrinsics: a case for each lowering that intrinsics.table names."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

# `out` has room for the parts of the result.
cdef extern void lower_intrinsic(Reader* r, int row, Call* call, Node** out) noexcept nogil
