"""Makes each instruction wait for the memory results that it needs."""
from gcnback._core.code.function cimport Routine

# Waits that are already there are kept as far as they can wait for anything.
cdef extern int insert_waits(Routine* routine) noexcept nogil
