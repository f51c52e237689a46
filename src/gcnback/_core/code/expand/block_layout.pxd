"""Tidies the control flow between stretches of code, lays them out and adds the branches."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Stretch
from gcnback._core.code.function cimport Routine

cdef extern void link_stretches(Routine* routine, Stretch* stretches, uint32_t count) noexcept nogil
