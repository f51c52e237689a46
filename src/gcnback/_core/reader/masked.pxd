"""Lowers the masked loads, stores, gathers and scatters: a branch for each element."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

# Checks the operands too. Up to LLVM 21 the alignment is one of them; later it is an attribute.
cdef int masked_access(Reader* r, bint is_store, const Call* call, Node** out) except -1 nogil
