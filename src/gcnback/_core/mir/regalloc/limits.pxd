"""How many registers of each bank are left for values."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Bank, Function
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.support.errors cimport broken, invalid
from gcnback._core.target.abi.calling_convention cimport (
    FEWEST_SGPRS, FEWEST_VGPRS, STRIPE, has_stack,
)
from gcnback._core.target.abi.kernel cimport SGPR_FILE, vgpr_file_share
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    AGPR_FILE = 256
    LOWERING_SGPRS = 4  # code/expand/expand may take this many above the allocated ones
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
    return count + lane_vgprs(function, lanes) + has_relay(function)


cdef inline bint has_relay(const Function* function) noexcept nogil:
    """AGPRs cannot be swapped, so their cycles go by way of the kernel's last VGPR."""
    return function.demand.dwords[<int>Bank.AGPR] != 0


cdef inline bint may_take_agprs(const Function* function) noexcept nogil:
    """They share the file with the VGPRs, so they help only a wave that may have more than those
    can name. Callees, and inline assembly that names any, may overwrite them."""
    kernel = function.kernel
    if not has(function.target, Feature.ACCUMULATION_REGISTERS) or function.vgpr_limit < 256:
        return False
    if has_stack(kernel) or kernel.usage.agprs or function.options.vgpr_limit:
        return False
    cdef uint32_t waves = max(kernel.attributes.min_waves, 1U)
    return vgpr_file_share(kernel, function.target, waves) >= 256 + AGPR_FILE


cdef inline uint32_t sgpr_budget(const Function* function) noexcept nogil:
    """The most with which the kernel's min_waves still share a SIMD."""
    cdef uint32_t waves = min(function.kernel.attributes.min_waves, function.target.max_waves)
    if waves == 0 or not has(function.target, Feature.SGPRS_LIMIT_WAVES):
        return function.target.sgpr_limit
    return min(function.target.sgpr_limit, SGPR_FILE // waves - SPECIAL_SGPRS)


cdef inline uint32_t vgpr_limit(const Function* function) noexcept nogil:
    cdef uint32_t floor = FEWEST_VGPRS if has_stack(function.kernel) else 0
    return min(max(function.vgpr_limit, floor), 256U)


cdef inline uint32_t register_ceiling(const Function* function, Bank bank) noexcept nogil:
    """The values of the bank, which is not the whole-wave one, lie below it."""
    if bank == Bank.AGPR:
        agprs = function.kernel.usage.agprs
        return agprs - function.spill_agprs if function.spill_agprs else AGPR_FILE
    if bank == Bank.SGPR:
        if has_stack(function.kernel):
            return min(max(function.sgpr_limit, <uint32_t>FEWEST_SGPRS), sgpr_budget(function))
        if has(function.target, Feature.ARCHITECTED_SCRATCH):
            return min(function.sgpr_limit, sgpr_budget(function) - LOWERING_SGPRS)
        return min(function.sgpr_limit, (sgpr_budget(function) - LOWERING_SGPRS - 4) & ~3U)
    cdef uint32_t limit = vgpr_limit(function)
    if function.kernel.calls.makes_calls:  # the whole-wave VGPRs need a stripe that callees keep
        return limit - limit % (2 * STRIPE) - STRIPE
    return limit - min(limit, whole_wave_vgprs(function))


cdef inline uint32_t demand_limit(const Function* function, Bank bank) noexcept nogil:
    """So much always fits below the ceiling."""
    cdef uint32_t lost = LOST_TO_STACK if bank == Bank.SGPR and has_stack(function.kernel) else 0
    if lost and not has(function.target, Feature.ARCHITECTED_SCRATCH):
        lost += 4  # the scratch descriptor
    return register_ceiling(function, bank) - lost


cdef inline void out_of_registers(Function* function, const char* cause) noexcept nogil:
    """After spilling. That is the compiler's fault, unless it never did the spilling."""
    if not function.only_claims_to_fit:
        broken(cause)
    invalid(function.kernel.position, function.arena.format(
        "the MIR has not been spilled to these limits: %s", cause
    ))
