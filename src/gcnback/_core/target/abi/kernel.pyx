"""Where the hardware puts a kernel's inputs, and how its resources limit the waves in flight."""
from gcnback._core.support.bits cimport align_up, count_ones
from gcnback._core.target.isa.inst cimport VGPR0
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    POINTER_INPUTS = 0b1111
    WORKGROUP_INPUTS = 0b111_0000
    ADDRESSABLE_VGPRS = 256


cdef inline uint32_t first_pointer_sgpr(const Target* target) noexcept nogil:
    """The scratch descriptor is always asked for: spills come after the inputs are placed."""
    return 0 if has(target, Feature.ARCHITECTED_SCRATCH) else 4


cdef uint32_t first_preloaded_sgpr(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t pairs = (
        count_ones(kernel.entry.inputs & POINTER_INPUTS) + kernel.entry.needs_flat_scratch
    )
    return first_pointer_sgpr(target) + 2 * pairs


cdef uint32_t scratch_offset_register(const Kernel* kernel, const Target* target) noexcept nogil:
    if has(target, Feature.ARCHITECTED_WORKGROUP_IDS):
        return user_sgprs(kernel, target)
    return user_sgprs(kernel, target) + count_ones(kernel.entry.inputs & WORKGROUP_INPUTS)


cdef uint32_t user_sgprs(const Kernel* kernel, const Target* target) noexcept nogil:
    if has(target, Feature.USER_SGPR_PADDING):
        return 16 - count_ones(kernel.entry.inputs & WORKGROUP_INPUTS)
    return first_preloaded_sgpr(kernel, target) + kernel.entry.preloaded_dwords


cdef uint32_t input_register(
    const Kernel* kernel, const Target* target, Input input
) noexcept nogil:
    cdef uint32_t earlier = kernel.entry.inputs & ((1U << input) - 1)
    if input < Input.WORKGROUP_X:
        return first_pointer_sgpr(target) + 2 * count_ones(earlier)
    if input < Input.WORKITEM_X:
        return user_sgprs(kernel, target) + count_ones(earlier & WORKGROUP_INPUTS)
    if has(target, Feature.PACKED_WORKITEM_IDS):
        return VGPR0
    return VGPR0 + <uint32_t>input - <uint32_t>Input.WORKITEM_X


cdef uint32_t total_sgprs(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t preloaded = kernel.entry.argument_sgprs
    if kernel.abi == Abi.HSA:
        preloaded = scratch_offset_register(kernel, target)
    preloaded += not has(target, Feature.ARCHITECTED_SCRATCH)
    if has(target, Feature.SGPR_INIT_BUG):
        preloaded = target.sgpr_limit
    return max(kernel.usage.sgprs, preloaded) + target.special_sgprs


cdef uint32_t total_vgprs(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t vgprs = max(kernel.usage.vgprs, kernel.entry.argument_vgprs)
    if kernel.usage.agprs and has(target, Feature.UNIFIED_VGPR_FILE):
        return align_up(max(vgprs, 1U), 4) + kernel.usage.agprs
    return max(vgprs, kernel.usage.agprs)


cdef inline uint32_t sharing_simds(const Target* target) noexcept nogil:
    """How many SIMDs the waves of one workgroup are spread over."""
    return 2 if has(target, Feature.CU_MODE) else 4


cdef inline uint32_t workgroup_waves(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t size = kernel.attributes.max_workgroup_size
    return ((size if size else <uint32_t>LARGEST_WORKGROUP) - 1) // target.wave_size + 1


cdef uint32_t vgpr_file_share(
    const Kernel* kernel, const Target* target, uint32_t waves
) noexcept nogil:
    waves = max(waves, (workgroup_waves(kernel, target) - 1) // sharing_simds(target) + 1)
    cdef uint32_t share = target.vgpr_file // min(waves, target.max_waves)
    return share - share % target.vgpr_granule


cdef uint32_t vgpr_budget(
    const Kernel* kernel, const Target* target, uint32_t waves
) noexcept nogil:
    return min(vgpr_file_share(kernel, target, waves), <uint32_t>ADDRESSABLE_VGPRS)


cdef uint32_t waves_allowed(const Kernel* kernel, const Target* target, Limit limit) noexcept nogil:
    cdef uint32_t granules = target.lds_limit // target.lds_granule, waves
    if limit == Limit.VGPRS:
        vgprs = max(total_vgprs(kernel, target), 1U)
        return target.vgpr_file // align_up(vgprs, target.vgpr_granule)
    if limit == Limit.SGPRS and has(target, Feature.SGPRS_LIMIT_WAVES):
        return target.sgpr_file // total_sgprs(kernel, target)
    if limit == Limit.LDS_BYTES and kernel.usage.lds_bytes:
        if has(target, Feature.WORKGROUP_PROCESSORS) and not has(target, Feature.CU_MODE):
            granules *= 2
        waves = granules // ((kernel.usage.lds_bytes - 1) // target.lds_granule + 1)
        waves *= workgroup_waves(kernel, target)
        return (waves + sharing_simds(target) - 1) // sharing_simds(target)
    return target.max_waves


cdef Limit occupancy_limit(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef Limit tightest = Limit.WAVE_SLOTS
    cdef uint32_t fewest = target.max_waves, waves, limit
    for limit in range(Limit.VGPRS, Limit.LDS_BYTES + 1):
        waves = waves_allowed(kernel, target, <Limit>limit)
        if waves < fewest:
            tightest, fewest = <Limit>limit, waves
    return tightest


cdef uint32_t occupancy(const Kernel* kernel, const Target* target) noexcept nogil:
    return max(waves_allowed(kernel, target, occupancy_limit(kernel, target)), 1U)
