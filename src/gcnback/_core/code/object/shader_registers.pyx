"""A shader has no descriptor. Its driver writes the same facts into registers of its stage,
chiefly PGM_RSRC1 and PGM_RSRC2, and fills in the fields that only it knows.

So the values here hold just the fields that LLVM reports under the same triple.
"""
from gcnback._core.support.bits cimport align_up
from gcnback._core.target.abi.kernel cimport Abi, ShaderStage, total_sgprs, total_vgprs
from gcnback._core.target.abi.shader cimport first_argument_sgpr
from gcnback._core.target.processor cimport Feature, has, vgpr_block

cdef enum:
    PIXEL_RSRC1 = 0xB028
    COMPUTE_RSRC1 = 0xB848
    COMPUTE_TMPRING_SIZE = 0xB860
    SPI_TMPRING_SIZE = 0x286E8
    SPILLED_SGPRS = 4  # these two are no registers
    SPILLED_VGPRS = 8

# Where fields start.
cdef enum:
    SGPR_BLOCKS = 6
    FLOAT_MODE = 12
    DX10_CLAMP = 21
    IEEE_MODE = 23
    FORWARD_PROGRESS = 31
    USER_SGPRS = 1
    WORKGROUP_IDS = 7
    PIXEL_LDS_SIZE = 8
    COMPUTE_LDS_SIZE = 15
    WAVE_SCRATCH_SIZE = 12

cdef enum:
    KEEP_DENORMALS = 3

cdef struct StageRow:
    uint32_t rsrc1
    uint32_t rdna_modes  # bits of RSRC1: memory stays in order, and so on
    uint32_t workgroup_processor  # likewise, or 0 if the stage has no such mode


cdef StageRow row_of(const Kernel* shader) noexcept nogil:
    if shader.shader.stage == ShaderStage.PIXEL:
        return StageRow(PIXEL_RSRC1, 1U << 25, 0)
    elif shader.shader.stage == ShaderStage.VERTEX:
        return StageRow(0xB128, 1U << 27, 0)
    elif shader.shader.stage == ShaderStage.GEOMETRY:
        return StageRow(0xB228, 1U << 25, 1U << 27)
    elif shader.shader.stage == ShaderStage.EXPORT:
        return StageRow(0xB328, 0, 0)
    elif shader.shader.stage == ShaderStage.HULL:
        return StageRow(0xB428, 1U << 24, 1U << 26)
    elif shader.shader.stage == ShaderStage.LOCAL:
        return StageRow(0xB528, 0, 0)
    return StageRow(COMPUTE_RSRC1, 1U << 30 | 1U << FORWARD_PROGRESS, 1U << 29)


cdef inline bint is_compute(const Kernel* shader) noexcept nogil:
    """A function is described as a compute shader is."""
    return rsrc1_address(shader) == COMPUTE_RSRC1


cdef uint32_t rsrc1_address(const Kernel* shader) noexcept nogil:
    return row_of(shader).rsrc1


cdef uint32_t float_mode(const Kernel* shader) noexcept nogil:
    cdef uint32_t single = 0 if shader.attributes.flushes_f32 else KEEP_DENORMALS
    cdef uint32_t others = 0 if shader.attributes.flushes_f16_f64 else KEEP_DENORMALS
    return single << 4 | others << 6


cdef uint32_t register_blocks(const Kernel* shader, const Target* target) noexcept nogil:
    cdef uint32_t blocks = (max(total_vgprs(shader, target), 1U) - 1) // vgpr_block(target)
    if has(target, Feature.SGPRS_LIMIT_WAVES):
        blocks |= (total_sgprs(shader, target) - 1) // 8 << SGPR_BLOCKS
    return blocks


cdef uint32_t rsrc1(const Kernel* shader, const Target* target) noexcept nogil:
    cdef uint32_t value = register_blocks(shader, target)
    if shader.abi != Abi.PAL and not is_compute(shader):
        return value
    value |= float_mode(shader) << FLOAT_MODE
    if has(target, Feature.IEEE_MODE_BIT):
        value |= (0 if shader.attributes.clamps_to_nan else 1U << DX10_CLAMP)
        value |= (0 if shader.attributes.ignores_ieee else 1U << IEEE_MODE)
    if has(target, Feature.WORKGROUP_PROCESSORS):
        value |= row_of(shader).rdna_modes
        value |= 0 if has(target, Feature.CU_MODE) else row_of(shader).workgroup_processor
    return value


cdef bint uses_scratch(const Kernel* shader) noexcept nogil:
    return shader.usage.scratch_bytes != 0 or shader.usage.has_dynamic_stack != 0


cdef uint32_t scratch_per_wave(const Kernel* shader, const Target* target) noexcept nogil:
    return align_up(shader.usage.scratch_bytes * target.wave_size, target.scratch_granule)


cdef uint32_t allocated_lds(const Kernel* shader, const Target* target) noexcept nogil:
    return align_up(shader.usage.lds_bytes, target.lds_granule)


cdef uint32_t pixel_lds(const Kernel* shader, const Target* target) noexcept nogil:
    return align_up(shader.usage.lds_bytes, target.pixel_lds_granule)


cdef uint32_t rsrc2(const Kernel* shader, const Target* target) noexcept nogil:
    cdef uint32_t value = uses_scratch(shader) and (shader.abi == Abi.PAL or is_compute(shader))
    if shader.shader.stage == ShaderStage.PIXEL:
        value |= pixel_lds(shader, target) // target.pixel_lds_granule << PIXEL_LDS_SIZE
    elif is_compute(shader):
        value |= first_argument_sgpr(shader.abi) << USER_SGPRS
        value |= 7 << WORKGROUP_IDS if has(target, Feature.ARCHITECTED_WORKGROUP_IDS) else 0
        value |= allocated_lds(shader, target) // target.lds_granule << COMPUTE_LDS_SIZE
    return value


cdef inline uint32_t* put_pair(uint32_t* words, uint32_t address, uint32_t value) noexcept nogil:
    words[0], words[1] = address, value
    return words + 2


cdef uint32_t fill_config(
    const Kernel* shader, const Target* target, uint32_t* words
) noexcept nogil:
    cdef uint32_t scratch = scratch_per_wave(shader, target) // target.scratch_granule
    cdef uint32_t* end = put_pair(words, rsrc1_address(shader), rsrc1(shader, target))
    if is_compute(shader):
        end = put_pair(end, COMPUTE_RSRC1 + 4, rsrc2(shader, target))
        end = put_pair(end, COMPUTE_TMPRING_SIZE, scratch << WAVE_SCRATCH_SIZE)
    else:
        end = put_pair(end, SPI_TMPRING_SIZE, scratch << WAVE_SCRATCH_SIZE)
    if shader.shader.stage == ShaderStage.PIXEL:
        end = put_pair(end, PIXEL_RSRC1 + 4, rsrc2(shader, target))
        end = put_pair(end, SPI_PS_INPUT_ENA, shader.shader.pixel_inputs_enabled)
        end = put_pair(end, SPI_PS_INPUT_ADDR, shader.shader.pixel_inputs_allocated)
    end = put_pair(end, SPILLED_SGPRS, shader.usage.sgpr_spills)
    return put_pair(end, SPILLED_VGPRS, shader.usage.vgpr_spills) - words
