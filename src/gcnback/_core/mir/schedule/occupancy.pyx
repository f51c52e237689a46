"""The policy of the scheduler: how many waves a function aims at, how many registers that leaves
for hiding latency, and what more waves are worth in instructions.
"""
from libc.stdint cimport int32_t, uint32_t, uint64_t

from gcnback._core.mir.ir cimport Bank, Function
from gcnback._core.mir.liveness cimport find_liveness
from gcnback._core.mir.regalloc.limits cimport AGPR_FILE, ENOUGH_WAVES, demand_limit, may_take_agprs
from gcnback._core.mir.schedule.list_schedule cimport Allowance
from gcnback._core.mir.schedule.pressure cimport BankDwords
from gcnback._core.mir.schedule.rematerialize cimport (
    RecomputePlan, Rematerializer, new_rematerializer, plan_recomputing, rematerialize,
)
from gcnback._core.target.abi.kernel cimport occupancy, vgpr_budget
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    SGPR_HEADROOM = 16
    SPARE_SGPRS = 8  # These three are above the demand, for filling stalls.
    MOST_SPARE_VGPRS = 8
    SPARE_VGPRS_BESIDE_MATRICES = 16
    VGPRS_FREED_BY_AGPRS = 32  # for loads, by moving more accumulators there
    ASSIGNMENT_SLACK = 2  # VGPRs that recomputing leaves free, with half of the headroom

# A budget of VGPRs is not filled, or tuples would have to move to make way for each other.
cdef enum:
    HEADROOM = 16  # It is one part in so many,
    SMALL_BUDGET = 32  # but none of less than this,
    TILE_HEADROOM = 8  # and at least so many registers beside matrix instructions.


cdef uint32_t most_waves(const Function* function) noexcept nogil:
    """No register is counted yet, so the kernel's occupancy is what its LDS allows."""
    if function.options.target_waves:
        return function.options.target_waves
    return occupancy(function.kernel, function.target)


cdef uint32_t vgprs_for(const Function* function, uint32_t waves) noexcept nogil:
    waves = max(waves, function.kernel.attributes.min_waves)
    budget = vgpr_budget(function.kernel, function.target, waves)
    return min(budget, function.options.vgpr_limit or budget)


cdef uint32_t waves_with(const Function* function, uint32_t vgprs) noexcept nogil:
    """Gives the most waves that can have so many VGPRs each, or as many as any can have."""
    cdef uint32_t waves = most_waves(function)
    vgprs = min(vgprs, vgprs_for(function, 1))
    while vgprs_for(function, waves) < vgprs:
        waves -= 1
    return waves


cdef uint32_t first_waves(const Function* function, uint32_t waves, bint has_matrix) noexcept nogil:
    """Half of its slots keep a SIMD's matrix unit busy, and the tiles in LDS seldom let more
    launch. So matrix code starts by giving up some of any more."""
    cdef uint32_t enough = function.target.max_waves // 2
    if has_matrix and waves > enough and not function.options.target_waves:
        return max(enough, waves - waves // 4 - (waves % 4 == 3))
    return waves


cdef bint is_over_budget(Function* function, uint32_t vgprs) noexcept nogil:
    if function.demand.dwords[<int>Bank.VGPR] > vgprs:
        return True
    return function.demand.dwords[<int>Bank.SGPR] > demand_limit(function, Bank.SGPR)


cdef Allowance allowance_for(
    Function* function, int32_t vgprs, bint has_matrix
) noexcept nogil:
    cdef int32_t sgprs = function.options.sgpr_limit or function.target.sgpr_limit
    cdef int32_t needed = function.demand.dwords[<int>Bank.VGPR]
    cdef int32_t spare = min(needed // 4, <int32_t>MOST_SPARE_VGPRS)
    cdef int32_t headroom = vgprs // HEADROOM if vgprs >= SMALL_BUDGET else 0
    if has_matrix:
        spare, headroom = SPARE_VGPRS_BESIDE_MATRICES, max(headroom, <int32_t>TILE_HEADROOM)
    # More points at a peak that overflows would mean more spills, unless AGPRs take the excess.
    cdef int32_t budget = vgprs - headroom
    if needed <= vgprs or has(function.target, Feature.UNIFIED_VGPR_FILE):
        budget = max(budget, needed)
    if needed > vgprs and has_matrix and may_take_agprs(function):
        budget += VGPRS_FREED_BY_AGPRS
    return Allowance(
        BankDwords([sgprs - SGPR_HEADROOM, budget]),
        BankDwords([function.demand.dwords[<int>Bank.SGPR] + SPARE_SGPRS, needed + spare]),
    )


# Recomputing

cdef bint recompute_idle_values(Function* function, bint has_matrix) noexcept nogil:
    """Aims at the most waves that are worth their instructions, or else at fewer spills. A matrix
    loop needs few waves, and has no time for more instructions."""
    cdef uint32_t now = waves_with(function, function.demand.dwords[<int>Bank.VGPR])
    cdef uint32_t waves = function.options.target_waves
    if waves == 0 and not has_matrix:
        waves = min(most_waves(function), <uint32_t>ENOUGH_WAVES)
    limits = spill_limits(function, has_matrix)
    cdef bint spills = exceeds(function, limits)
    if now >= waves and not spills:
        return False
    r = new_rematerializer(function, limits_for_waves(function, limits, waves))
    cdef RecomputePlan plan = plan_for_waves(r, limits, now, waves)
    if not plan.fits and spills:
        plan = plan_recomputing(r, limits_for_waves(function, limits, 0))
    if plan.added == 0:
        return False
    rematerialize(r)
    find_liveness(function)
    return True


cdef BankDwords spill_limits(Function* function, bint has_matrix) noexcept nogil:
    cdef uint32_t agprs = AGPR_FILE if has_matrix and may_take_agprs(function) else 0
    return BankDwords(
        [demand_limit(function, Bank.SGPR), demand_limit(function, Bank.VGPR) + agprs]
    )


cdef inline bint exceeds(const Function* function, BankDwords limits) noexcept nogil:
    cdef int32_t sgprs = function.demand.dwords[<int>Bank.SGPR]
    cdef int32_t vgprs = function.demand.dwords[<int>Bank.VGPR]
    return sgprs > limits.of[<int>Bank.SGPR] or vgprs > limits.of[<int>Bank.VGPR]


cdef RecomputePlan plan_for_waves(
    Rematerializer* r, BankDwords limits, uint32_t now, uint32_t waves
) noexcept nogil:
    while waves > now:
        plan = plan_recomputing(r, limits_for_waves(r.function, limits, waves))
        if plan.fits and is_worth_waves(r, plan, now, waves):
            return plan
        waves -= 1
    return RecomputePlan(False, 0, 0, 0)


cdef BankDwords limits_for_waves(
    const Function* function, BankDwords limits, uint32_t waves
) noexcept nogil:
    cdef int32_t vgprs = limits.of[<int>Bank.VGPR]
    if waves:
        vgprs = min(vgprs, <int32_t>vgprs_for(function, waves))
    limits.of[<int>Bank.VGPR] = vgprs - ASSIGNMENT_SLACK - vgprs // (2 * HEADROOM)
    return limits


cdef bint is_worth_waves(
    const Rematerializer* r, RecomputePlan plan, uint32_t now, uint32_t waves
) noexcept nogil:
    """The code may grow a quarter as fast as the waves do, and its loops an eighth as fast. Copies
    outside loops are mostly in branches, of which a wave takes few."""
    cdef uint64_t gained = waves - now
    if r.function.options.target_waves:
        return True
    return (
        4 * <uint64_t>plan.for_vgprs * now <= r.size * gained
        and 8 * plan.in_loops * now <= r.weighted_size * gained
    )
