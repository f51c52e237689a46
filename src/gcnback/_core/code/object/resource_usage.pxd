"""A kernel's registers and scratch must cover every function that it can reach."""
from gcnback._core.dag.node cimport Module

# Once all those functions are lowered.
cdef extern void cover_callees(Module* module) noexcept nogil
