"""Tidies the control flow between stretches of code, lays them out and adds the branches."""
from libc.stdint cimport uint32_t

from gcnback._core.emit.lower_code cimport Stretch
from gcnback._core.emit.program cimport Routine

cdef void link_stretches(Routine* routine, Stretch* stretches, uint32_t count) noexcept nogil
