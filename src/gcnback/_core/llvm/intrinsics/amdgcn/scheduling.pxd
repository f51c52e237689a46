"""Lowers what the source says about the order of instructions and of asynchronous loads."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call

# The detail of both is a pseudo-instruction.
cdef extern void schedule_hint(Builder* b, int op, Call* call, Node** out) noexcept nogil
cdef extern void async_marker(Builder* b, int op, Call* call, Node** out) noexcept nogil
