"""Lowers the masked loads, stores, gathers and scatters: a branch for each element."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# This checks the operands too. Up to LLVM 21 the alignment is one of them; later it is an
# attribute.
cdef extern void masked_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil
