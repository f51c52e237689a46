"""How many registers of each bank are left for values."""
from libc.stdint cimport uint32_t

from gcnback._core.isa.convention cimport FEWEST_SGPRS, FEWEST_VGPRS, STRIPE, has_stack
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.mir.ir cimport Bank, Function
from gcnback._core.mir.liveness cimport alignment

cdef enum:
    LOWERING_SGPRS = 4  # emit/lower may take this many above the allocated ones
    SGPR_FILE = 800  # of a SIMD, where SGPRs limit the waves
    SPECIAL_SGPRS = 6  # a wave also takes these from it
    MOST_SAVED_SGPRS = 64
    LOST_TO_STACK = 24  # the reserved SGPRs, and the widest hole that packing can leave below them


cdef inline uint32_t lane_vgprs(const Function* function, uint32_t lanes) noexcept nogil:
    return (lanes + function.target.wave_size - 1) // function.target.wave_size


cdef inline uint32_t whole_wave_vgprs(const Function* function) noexcept nogil:
    """An upper bound, for whole-wave values with their padding and for lanes that hold SGPRs."""
    cdef uint32_t count = function.demand.dwords[<int>Bank.WAVE_VGPR], lanes = function.spill_lanes
    if count:
        count += alignment(function.target, Bank.VGPR, count) - 1
    if has_stack(function.kernel):
        lanes += MOST_SAVED_SGPRS if function.kernel.is_function else 2
    return count + lane_vgprs(function, lanes)


cdef inline uint32_t sgpr_budget(const Function* function) noexcept nogil:
    """The most with which the kernel's min_waves still share a SIMD."""
    cdef uint32_t waves = min(function.kernel.min_waves, function.target.max_waves)
    if waves == 0 or not has(function.target, Feature.SGPRS_LIMIT_WAVES):
        return function.target.sgpr_limit
    return min(function.target.sgpr_limit, SGPR_FILE // waves - SPECIAL_SGPRS)


cdef inline uint32_t vgpr_limit(const Function* function) noexcept nogil:
    cdef uint32_t floor = FEWEST_VGPRS if has_stack(function.kernel) else 0
    return min(max(function.vgpr_limit, floor), 256U)


cdef inline uint32_t register_ceiling(const Function* function, Bank bank) noexcept nogil:
    """The values of Bank.SGPR or Bank.VGPR lie below it."""
    if bank == Bank.SGPR:
        if has_stack(function.kernel):
            return min(max(function.sgpr_limit, <uint32_t>FEWEST_SGPRS), sgpr_budget(function))
        return min(function.sgpr_limit, sgpr_budget(function) - LOWERING_SGPRS)
    cdef uint32_t limit = vgpr_limit(function)
    if function.kernel.makes_calls:  # the whole-wave VGPRs need a stripe that callees keep
        return limit - limit % (2 * STRIPE) - STRIPE
    return limit - min(limit, whole_wave_vgprs(function))


cdef inline uint32_t demand_limit(const Function* function, Bank bank) noexcept nogil:
    """So much always fits below the ceiling."""
    cdef uint32_t lost = LOST_TO_STACK if bank == Bank.SGPR and has_stack(function.kernel) else 0
    return register_ceiling(function, bank) - lost
