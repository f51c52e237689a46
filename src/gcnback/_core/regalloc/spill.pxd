"""Brings register demand within the function's limits."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Bank, Function
from gcnback._core.mir.liveness cimport alignment

cdef enum:
    LOWERING_SGPRS = 4  # emit/lower may take this many above the allocated ones

cdef int spill(Function* function) except -1 nogil


cdef inline uint32_t lane_vgprs(const Function* function) noexcept nogil:
    return (function.spill_lanes + function.target.wave_size - 1) // function.target.wave_size


cdef inline uint32_t wave_vgprs(const Function* function) noexcept nogil:
    """For whole-wave values, with the padding that aligns the first."""
    cdef uint32_t count = function.demand.dwords[<int>Bank.WAVE_VGPR]
    return count + alignment(function.target, Bank.VGPR, count) - 1 if count else 0


cdef inline uint32_t register_limit(const Function* function, Bank bank) noexcept nogil:
    """For the values of Bank.SGPR or Bank.VGPR."""
    if bank == Bank.SGPR:
        return min(function.sgpr_limit, function.target.sgpr_limit - LOWERING_SGPRS)
    cdef uint32_t limit = min(function.vgpr_limit, 256U)
    return limit - min(limit, wave_vgprs(function) + lane_vgprs(function))
