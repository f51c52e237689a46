"""A kernel's registers and scratch must cover every function that it can reach."""
from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Vec

cdef extern void cover_callees(Module* module, Vec[Routine*]* routines) noexcept nogil
