"""Constructors and destructors in a relocatable object, where each module adds its own."""
from gcnback._core.dag.node cimport Dag
from gcnback._core.llvm.build.state cimport Builder, Listed

# This puts the function's address in .init_array or .fini_array.
cdef extern void add_to_structor_array(Builder* b, const Listed* entry) noexcept nogil
# This gives the kernel, which has one empty block, a loop that calls all of the linked array.
cdef extern void walk_structor_array(Builder* b, Dag* dag) noexcept nogil
