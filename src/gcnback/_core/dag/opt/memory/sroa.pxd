"""Turns frame objects into values."""
from gcnback._core.dag.node cimport Dag

# Those that are accessed only at constant offsets.
cdef extern int promote_allocas(Dag* dag) noexcept nogil
# Also small ones with variable offsets, which become selects: best left until after unrolling.
cdef extern int promote_arrays(Dag* dag) noexcept nogil
