"""How many registers assignment may use, and how many the kernel then has."""
from gcnback._core.regalloc.assigner cimport Assigner

cdef void set_ceilings(Assigner* assigner) noexcept nogil
# Also gives whole-wave values and the lanes of spilled SGPRs their final registers.
cdef int count_registers(Assigner* assigner) except -1 nogil
