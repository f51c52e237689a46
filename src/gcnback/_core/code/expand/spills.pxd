"""Machine code for p_spill and p_reload."""
from libc.stdint cimport uint32_t

from gcnback._core.code.expand.state cimport Lowering
from gcnback._core.mir.ir cimport Instr

cdef extern void lower_spill_or_reload(Lowering* lowering, const Instr* instr) noexcept nogil
# Moves an SGPR to or from the VGPR of a lane.
cdef extern void access_lane(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t lane
) noexcept nogil
