"""A kernel's registers and scratch must cover every function that it can reach."""
from gcnback._core.dag.node cimport Dag

# Once all those functions are lowered.
cdef int cover_callees(Dag* kernel) except -1 nogil
