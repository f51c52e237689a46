"""llvm.lifetime.start and llvm.lifetime.end."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# `op` is Op.LIFETIME_START or Op.LIFETIME_END.
cdef extern void mark_lifetime(Builder* b, int op, Call* call, Node** out) noexcept nogil
