"""Machine code for copies. None of it changes SCC."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr

# A p_copy, p_build or p_parallel_copy.
cdef extern void lower_copy(Lowering* lowering, const Instr* copy) noexcept nogil
