"""How many registers of each bank are left for values."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.convention cimport lane_vgprs
from gcnback._core.mir.ir cimport Bank, Function
from gcnback._core.mir.liveness cimport alignment
from gcnback._core.support.errors cimport broken, invalid
from gcnback._core.target.abi.calling_convention cimport (
    FEWEST_SGPRS, FEWEST_VGPRS, STRIPE, has_stack,
)
from gcnback._core.target.abi.kernel cimport vgpr_file_share
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    AGPR_FILE = 256
    LOWERING_SGPRS = 4  # code/expand/expand may take this many above the allocated ones
    SAVED_AROUND_ASSEMBLY = 6  # the stack and frame pointers, and the scratch descriptor
    MOST_SAVED_SGPRS = 64  # with those, and all that a callee must keep
    MOST_SAVED_BY_GFX = 80
    LOST_TO_STACK = 24  # the reserved SGPRs, and the widest hole that packing can leave below them

# These count the waves on a SIMD.
cdef enum:
    ENOUGH_WAVES = 6  # More are not worth instructions in a loop.
    MANY_WAVES = 8  # More hide little more.


cdef inline uint32_t most_saved_sgprs(const Function* function) noexcept nogil:
    """Bounds `sgprs_to_save` before there are any registers to count."""
    kernel = function.kernel
    if not kernel.is_function:
        return SAVED_AROUND_ASSEMBLY if has_stack(kernel) else 0
    return MOST_SAVED_BY_GFX if kernel.calls.follows_gfx else MOST_SAVED_SGPRS


cdef inline uint32_t most_lane_vgprs(const Function* function) noexcept nogil:
    return lane_vgprs(function, function.spill_lanes + most_saved_sgprs(function))


cdef inline uint32_t whole_wave_value_vgprs(const Function* function) noexcept nogil:
    """Includes the padding that may be needed below them."""
    cdef uint32_t count = function.demand.dwords[<int>Bank.WAVE_VGPR]
    return count + alignment(function.target, Bank.VGPR, count) - 1 if count else 0


cdef inline uint32_t whole_wave_vgprs(const Function* function) noexcept nogil:
    """Bounds the VGPRs that lie above those of ordinary values."""
    return whole_wave_value_vgprs(function) + most_lane_vgprs(function) + relay_vgprs(function)


cdef inline bint has_relay(const Function* function) noexcept nogil:
    """AGPRs cannot be swapped, so their cycles go by way of the kernel's last VGPR."""
    return function.demand.dwords[<int>Bank.AGPR] != 0


cdef inline uint32_t relay_vgprs(const Function* function) noexcept nogil:
    """In a file of their own they cannot be copied either, which takes the VGPR before that."""
    return has_relay(function) * (1 + has(function.target, Feature.SEPARATE_AGPR_FILE))


cdef inline bint may_take_agprs(const Function* function) noexcept nogil:
    """They share the file with the VGPRs, so they help only a wave that may have more than those
    can name. Callees, and inline assembly that names any, may overwrite them."""
    kernel = function.kernel
    if not has(function.target, Feature.UNIFIED_VGPR_FILE) or function.vgpr_limit < 256:
        return False
    if has_stack(kernel) or kernel.usage.agprs or function.options.vgpr_limit:
        return False
    cdef uint32_t waves = max(kernel.attributes.min_waves, 1U)
    return vgpr_file_share(kernel, function.target, waves) >= 256 + AGPR_FILE


cdef inline uint32_t sgpr_budget(const Function* function) noexcept nogil:
    """Gives the most with which the kernel's min_waves still share a SIMD."""
    cdef uint32_t waves = min(function.kernel.attributes.min_waves, function.target.max_waves)
    if waves == 0 or not has(function.target, Feature.SGPRS_LIMIT_WAVES):
        return function.target.sgpr_limit
    cdef uint32_t share = function.target.sgpr_file // waves - function.target.special_sgprs
    if has_stack(function.kernel):
        share = max(share, <uint32_t>FEWEST_SGPRS)
    return min(function.target.sgpr_limit, share)


cdef inline uint32_t vgpr_limit(const Function* function) noexcept nogil:
    cdef uint32_t floor = FEWEST_VGPRS if has_stack(function.kernel) else 0
    return min(max(function.vgpr_limit, floor), 256U)


cdef inline uint32_t vgpr_top(const Function* function) noexcept nogil:
    """Code that makes calls leaves the last stripe that callees keep to the lanes of SGPRs."""
    cdef uint32_t limit = vgpr_limit(function)
    return limit - limit % (2 * STRIPE) - STRIPE if function.kernel.calls.makes_calls else limit


cdef inline uint32_t register_ceiling(const Function* function, Bank bank) noexcept nogil:
    """The values of the bank, which is not the whole-wave one, lie below it."""
    if bank == Bank.AGPR:
        if has(function.target, Feature.SEPARATE_AGPR_FILE):
            return vgpr_file_share(function.kernel, function.target, 1)
        agprs = function.kernel.usage.agprs
        return agprs - function.spill_agprs if function.spill_agprs else AGPR_FILE
    if bank == Bank.SGPR:
        if has_stack(function.kernel):
            return min(max(function.sgpr_limit, <uint32_t>FEWEST_SGPRS), sgpr_budget(function))
        if has(function.target, Feature.ARCHITECTED_SCRATCH):
            return min(function.sgpr_limit, sgpr_budget(function) - LOWERING_SGPRS)
        return min(function.sgpr_limit, (sgpr_budget(function) - LOWERING_SGPRS - 4) & ~3U)
    cdef uint32_t top = vgpr_top(function)
    if function.kernel.calls.makes_calls:
        return top - min(top, whole_wave_value_vgprs(function))
    return top - min(top, whole_wave_vgprs(function))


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
