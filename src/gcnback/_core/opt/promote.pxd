"""Turns frame objects into values."""
from gcnback._core.dag.node cimport Dag

# Those that are accessed only at constant offsets.
cdef int promote_allocas(Dag* dag) except -1 nogil
# Also small ones with variable offsets, which become selects: best left until after unrolling.
cdef int promote_arrays(Dag* dag) except -1 nogil
