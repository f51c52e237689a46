"""Machine code for copies, spills and reloads. None of it changes SCC."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr

# A p_copy, p_build or p_parallel_copy.
cdef extern void lower_copy(Lowering* lowering, const Instr* copy) noexcept nogil
cdef extern void lower_spill_or_reload(Lowering* lowering, const Instr* instr) noexcept nogil
cdef extern void access_lane(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t slot
) noexcept nogil
