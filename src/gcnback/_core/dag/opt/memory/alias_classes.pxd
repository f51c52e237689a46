"""Records which loads and stores are to different objects, for the scheduler."""
from gcnback._core.dag.node cimport Dag

# Sets Access.alias_class, and returns how many accesses have one.
cdef extern int assign_alias_classes(Dag* dag) noexcept nogil
