"""Makes each instruction wait for the memory results that it needs."""
from gcnback._core.emit.program cimport Routine

# Waits that are already there are kept as far as they can wait for anything.
cdef int insert_waits(Routine* routine) except -1 nogil
