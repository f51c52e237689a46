"""Where the hardware puts a kernel's inputs, and how its resources limit the waves in flight."""
from gcnback._core.isa.inst cimport VGPR0
from gcnback._core.isa.target cimport Feature, has
from gcnback._core.support.bits cimport align_up, count_ones

cdef enum:
    POINTER_INPUTS = 0b1111
    WORKGROUP_INPUTS = 0b111_0000
    ADDRESSABLE_VGPRS = 256
    SGPR_FILE = 800
    LARGEST_WORKGROUP = 1024


cdef uint32_t user_sgprs(const Kernel* kernel, const Target* target) noexcept nogil:
    if has(target, Feature.USER_SGPR_PADDING):
        return 16 - count_ones(kernel.inputs & WORKGROUP_INPUTS)
    return 2 * count_ones(kernel.inputs & POINTER_INPUTS)


cdef uint32_t input_register(
    const Kernel* kernel, const Target* target, Input input
) noexcept nogil:
    cdef uint32_t earlier = kernel.inputs & ((1U << input) - 1)
    if input < Input.WORKGROUP_X:
        return 2 * count_ones(earlier)
    if input < Input.WORKITEM_X:
        return user_sgprs(kernel, target) + count_ones(earlier & WORKGROUP_INPUTS)
    if has(target, Feature.PACKED_WORKITEM_IDS):
        return VGPR0
    return VGPR0 + <uint32_t>input - <uint32_t>Input.WORKITEM_X


cdef uint32_t total_sgprs(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t preloaded = user_sgprs(kernel, target)
    preloaded += count_ones(kernel.inputs & WORKGROUP_INPUTS)
    # vcc; before gfx10 also the XNACK mask and flat scratch.
    return max(kernel.sgprs, preloaded) + (6 if has(target, Feature.SGPRS_LIMIT_WAVES) else 2)


cdef uint32_t total_vgprs(const Kernel* kernel) noexcept nogil:
    return align_up(max(kernel.vgprs, 1U), 4) + kernel.agprs if kernel.agprs else kernel.vgprs


cdef inline uint32_t sharing_simds(const Target* target) noexcept nogil:
    """How many SIMDs the waves of one workgroup are spread over."""
    return 2 if has(target, Feature.CU_MODE) else 4


cdef inline uint32_t workgroup_waves(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t size = kernel.max_workgroup_size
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


cdef uint32_t occupancy(const Kernel* kernel, const Target* target) noexcept nogil:
    cdef uint32_t vgprs = align_up(max(total_vgprs(kernel), 1U), target.vgpr_granule)
    cdef uint32_t waves = min(target.max_waves, target.vgpr_file // vgprs)
    cdef uint32_t lds = target.lds_limit, resident
    if has(target, Feature.SGPRS_LIMIT_WAVES):
        waves = min(waves, SGPR_FILE // total_sgprs(kernel, target))
    if kernel.lds_bytes:
        if has(target, Feature.WORKGROUP_PROCESSORS) and not has(target, Feature.CU_MODE):
            lds *= 2
        resident = lds // align_up(kernel.lds_bytes, 512) * workgroup_waves(kernel, target)
        waves = min(waves, (resident + sharing_simds(target) - 1) // sharing_simds(target))
    return max(waves, 1U)
