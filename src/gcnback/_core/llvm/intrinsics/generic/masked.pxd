"""Lowers the masked loads, stores, gathers and scatters: a branch for each element."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# This checks the operands too. Up to LLVM 21 the alignment is one of them; later it is an
# attribute.
cdef extern void masked_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil
# The elements that are on lie next to each other in memory.
cdef extern void packed_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil
cdef extern void predicated_access(Builder* b, int is_store, Call* call, Node** out) noexcept nogil
