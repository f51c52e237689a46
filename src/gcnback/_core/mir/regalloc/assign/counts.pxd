"""How many registers assignment may use, and how many the kernel then has."""
from gcnback._core.mir.regalloc.assign.state cimport Assigner

cdef extern void set_ceilings(Assigner* assigner) noexcept nogil
# Also gives whole-wave values and the lanes of spilled SGPRs their final registers.
cdef extern void count_registers(Assigner* assigner) noexcept nogil
