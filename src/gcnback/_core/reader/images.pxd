"""Lowers the image intrinsics. The name says which parts the address has."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

cdef int image_access(Reader* r, int detail, Call* call, Node** out) except -1 nogil
