"""Lowers calls of intrinsics: a case for each lowering that intrinsics.table names."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

# `out` has room for the parts of the result.
cdef int lower_intrinsic(Reader* r, int row, Call* call, Node** out) except -1 nogil
