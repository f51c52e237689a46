"""The hardware registers that a program may name: the clocks, and one bit of the mode."""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Reader
from gcnback._core.llvm.intrinsics.signatures cimport Call

# Lowerings of register_intrinsics.table:
cdef extern void count_cycles(Reader* r, int detail, Call* call, Node** out) noexcept nogil
cdef extern void tell_time(Reader* r, int detail, Call* call, Node** out) noexcept nogil
cdef extern void set_register(Reader* r, int detail, Call* call, Node** out) noexcept nogil
