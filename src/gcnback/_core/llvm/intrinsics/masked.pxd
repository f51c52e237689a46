"""Lowers the masked loads, stores, gathers and scatters: a branch for each element."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

# Checks the operands too. Up to LLVM 21 the alignment is one of them; later it is an attribute.
cdef extern void masked_access(
    Reader* r, bint is_store, const Call* call, Node** out
) noexcept nogil
