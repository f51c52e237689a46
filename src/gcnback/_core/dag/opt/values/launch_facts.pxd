"""Uses what a kernel's attributes say of the sizes that its launch passes."""
from gcnback._core.dag.node cimport Dag

# Returns how many loads and tests it folded or bounded.
cdef extern int apply_launch_facts(Dag* dag) noexcept nogil
