"""PAL, AMD's platform library, learns everything about a pipeline from one MessagePack document.

The front end writes most of it. This adds the counts of registers, the scratch and the modes: as
bits of hardware registers up to version 2 of the format, and as named fields from version 3.
"""
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from gcnback._core.code.object.shader_registers cimport (
    SPI_PS_INPUT_ADDR, SPI_PS_INPUT_ENA, allocated_lds, pixel_lds, rsrc1, rsrc1_address, rsrc2,
    uses_scratch,
)
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport NOWHERE, invalid
from gcnback._core.support.msgpack cimport (
    Kind, find_member, first_element, member, new_item, new_string, parse_document, sort_entries,
)
from gcnback._core.support.strings cimport joined
from gcnback._core.target.abi.kernel cimport Kernel, ShaderStage, total_sgprs, total_vgprs
from gcnback._core.target.abi.shader cimport PIXEL_INPUTS
from gcnback._core.target.processor cimport Feature, Target, has

cdef extern from * nogil:
    """
    static const char *const STAGE_KEYS[] = {"", ".ls", ".hs", ".es", ".gs", ".vs", ".ps", ".cs"};
    static const char *const INPUT_KEYS[] = {
        ".persp_sample_ena", ".persp_center_ena", ".persp_centroid_ena", ".persp_pull_model_ena",
        ".linear_sample_ena", ".linear_center_ena", ".linear_centroid_ena",
        ".line_stipple_tex_ena", ".pos_x_float_ena", ".pos_y_float_ena", ".pos_z_float_ena",
        ".pos_w_float_ena", ".front_face_ena", ".ancillary_ena", ".sample_coverage_ena",
        ".pos_fixed_pt_ena"};
    """
    const char* STAGE_KEYS[]  # by ShaderStage
    const char* INPUT_KEYS[]

cdef enum:
    COMPUTE_DISPATCH_INITIATOR = 0xB800
    SPI_PS_IN_CONTROL = 0x286D8
    VGT_SHADER_STAGES_EN = 0x28B54
    SCRATCH_ALIGNMENT = 16

# These bits say that a stage runs waves of 32.
cdef enum:
    HULL_WAVE32 = 1 << 21, GEOMETRY_WAVE32 = 1 << 22, VERTEX_WAVE32 = 1 << 23
    PIXEL_WAVE32 = 1 << 15, COMPUTE_WAVE32 = 1 << 15

# Versions, as major << 16 | minor.
cdef enum:
    UNSTATED_VERSION = 0x2_0006
    NAMED_FIELDS = 0x3_0000
    NO_ENTRY_POINT_NAMES = 0x3_0006

# The oldest format keeps these among the registers; the stage is added to each.
cdef enum:
    VGPR_COUNTS = 0x10000020
    SGPR_COUNTS = 0x10000027
    SCRATCH_SIZES = 0x10000043

cdef struct Pal:
    Arena* arena
    const Target* target
    Item* pipeline
    uint64_t version


cdef inline bint is_launched(const Kernel* shader) noexcept nogil:
    return not shader.is_function and not shader.shader.chaining


cdef Item* child(Pal* pal, Item* map, const char* key) noexcept nogil:
    return member(pal.arena, map, new_string(pal.arena, key))


cdef void set_number(Pal* pal, Item* map, const char* key, uint32_t value) noexcept nogil:
    child(pal, map, key)[0] = new_item(pal.arena, Kind.NUMBER, value)[0]


cdef void set_flag(Pal* pal, Item* map, const char* key, uint32_t value) noexcept nogil:
    child(pal, map, key)[0] = new_item(pal.arena, Kind.FLAG, value != 0)[0]


cdef void set_string(Pal* pal, Item* map, const char* key, const char* value) noexcept nogil:
    child(pal, map, key)[0] = new_string(pal.arena, value)[0]


# Up to version 2: the bits of registers

cdef void add_to_register(Pal* pal, uint32_t number, uint32_t bits) noexcept nogil:
    registers = child(pal, pal.pipeline, ".registers")
    value = member(pal.arena, registers, new_item(pal.arena, Kind.NUMBER, number))
    value.number = bits | (value.number if value.kind == Kind.NUMBER else 0)
    value.kind = Kind.NUMBER


cdef void announce_wave32(Pal* pal, ShaderStage stage) noexcept nogil:
    if stage == ShaderStage.HULL:
        add_to_register(pal, VGT_SHADER_STAGES_EN // 4, HULL_WAVE32)
    elif stage == ShaderStage.GEOMETRY:
        add_to_register(pal, VGT_SHADER_STAGES_EN // 4, GEOMETRY_WAVE32)
    elif stage == ShaderStage.VERTEX:
        add_to_register(pal, VGT_SHADER_STAGES_EN // 4, VERTEX_WAVE32)
    elif stage == ShaderStage.PIXEL:
        add_to_register(pal, SPI_PS_IN_CONTROL // 4, PIXEL_WAVE32)
    elif stage == ShaderStage.COMPUTE:
        add_to_register(pal, COMPUTE_DISPATCH_INITIATOR // 4, COMPUTE_WAVE32)


cdef void add_registers(Pal* pal, const Kernel* shader) noexcept nogil:
    add_to_register(pal, rsrc1_address(shader) // 4, rsrc1(shader, pal.target))
    add_to_register(pal, rsrc1_address(shader) // 4 + 1, rsrc2(shader, pal.target))
    if shader.shader.stage == ShaderStage.PIXEL:
        add_to_register(pal, SPI_PS_INPUT_ENA // 4, shader.shader.pixel_inputs_enabled)
        add_to_register(pal, SPI_PS_INPUT_ADDR // 4, shader.shader.pixel_inputs_allocated)
    if pal.target.wave_size == 32:
        announce_wave32(pal, shader.shader.stage)


# From version 3: named fields

cdef Item* hardware_stage(Pal* pal, const Kernel* shader) noexcept nogil:
    cdef uint32_t stage = ShaderStage.COMPUTE if shader.is_function else shader.shader.stage
    return child(pal, child(pal, pal.pipeline, ".hardware_stages"), STAGE_KEYS[stage])


cdef void add_pixel_inputs(Pal* pal, const Kernel* shader) noexcept nogil:
    cdef uint32_t i
    registers = child(pal, pal.pipeline, ".graphics_registers")
    enabled = child(pal, registers, ".spi_ps_input_ena")
    allocated = child(pal, registers, ".spi_ps_input_addr")
    set_number(pal, registers, ".ps_extra_lds_size", pixel_lds(shader, pal.target))
    for i in range(PIXEL_INPUTS):
        set_flag(pal, enabled, INPUT_KEYS[i], shader.shader.pixel_inputs_enabled >> i & 1)
        set_flag(pal, allocated, INPUT_KEYS[i], shader.shader.pixel_inputs_allocated >> i & 1)


cdef void add_vgpr_blocks(Pal* pal, Item* stage, const Kernel* shader) noexcept nogil:
    """The start of scratch is kept for the VGPRs of a wave that is switched out."""
    set_flag(pal, child(pal, pal.pipeline, ".compute_registers"), ".dynamic_vgpr_en", True)
    if is_launched(shader):
        set_number(pal, stage, ".dynamic_vgpr_saved_count", shader.calls.stack_argument_bytes // 4)


cdef void add_fields(Pal* pal, const Kernel* shader) noexcept nogil:
    cdef bint is_rdna = has(pal.target, Feature.WORKGROUP_PROCESSORS)
    stage = hardware_stage(pal, shader)
    if has(pal.target, Feature.IEEE_MODE_BIT):
        set_flag(pal, stage, ".ieee_mode", not shader.attributes.ignores_ieee)
    set_flag(pal, stage, ".wgp_mode", is_rdna and not has(pal.target, Feature.CU_MODE))
    set_flag(pal, stage, ".mem_ordered", is_rdna)
    set_flag(pal, stage, ".forward_progress", is_rdna)
    set_number(pal, stage, ".lds_size", allocated_lds(shader, pal.target))
    if shader.attributes.vgpr_block:
        add_vgpr_blocks(pal, stage, shader)
    if is_launched(shader):
        set_flag(pal, stage, ".debug_mode", False)
        set_flag(pal, stage, ".scratch_en", uses_scratch(shader))
    if shader.is_function or shader.shader.stage == ShaderStage.COMPUTE:
        set_flag(pal, stage, ".trap_present", False)
        set_number(pal, stage, ".excp_en", 0)
    if shader.shader.stage == ShaderStage.PIXEL:
        add_pixel_inputs(pal, shader)


# In both

cdef void add_counts(Pal* pal, Item* map, const Kernel* shader) noexcept nogil:
    set_number(pal, map, ".sgpr_count", total_sgprs(shader, pal.target))
    set_number(pal, map, ".vgpr_count", max(total_vgprs(shader, pal.target), 1U))


cdef void add_shader(Pal* pal, const Kernel* shader) noexcept nogil:
    stage = hardware_stage(pal, shader)
    set_string(pal, stage, ".entry_point_symbol", shader.name)
    if pal.version < NO_ENTRY_POINT_NAMES:
        name = joined(pal.arena, "_amdgpu_", STAGE_KEYS[<int>shader.shader.stage] + 1)
        set_string(pal, stage, ".entry_point", joined(pal.arena, name, "_main"))
    set_number(pal, stage, ".scratch_memory_size", scratch_size(shader))
    add_counts(pal, stage, shader)
    if has(pal.target, Feature.ACCUMULATION_REGISTERS):
        set_number(pal, stage, ".agpr_count", shader.usage.agprs)


cdef void add_function(Pal* pal, const Kernel* function) noexcept nogil:
    described = child(pal, child(pal, pal.pipeline, ".shader_functions"), function.name)
    set_number(pal, described, ".backend_stack_size", function.usage.scratch_bytes)
    set_number(pal, described, ".stack_frame_size_in_bytes", function.usage.scratch_bytes)
    set_number(pal, described, ".lds_size", function.usage.lds_bytes)
    add_counts(pal, described, function)


cdef inline uint32_t scratch_size(const Kernel* shader) noexcept nogil:
    return align_up(shader.usage.scratch_bytes, SCRATCH_ALIGNMENT)


cdef uint64_t stated_version(Arena* arena, Item* root) noexcept nogil:
    version = find_member(root, new_string(arena, "amdpal.version"))
    if version == NULL:
        return UNSTATED_VERSION
    if version.kind != Kind.ARRAY or version.entries.size < 2 or not (
        version.entries[0].value.kind == version.entries[1].value.kind == Kind.NUMBER
    ):
        invalid(NOWHERE, "'amdpal.version' in PAL's metadata must be two numbers")
    return version.entries[0].value.number << 16 | version.entries[1].value.number


cdef Item* pal_document(Module* module, Vec[Routine*]* routines) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef Item* root = new_item(arena, Kind.MAP, 0)
    if module.pal_metadata.size:
        root = parse_document(arena, module.pal_metadata.items, module.pal_metadata.size)
    if root == NULL or root.kind != Kind.MAP:
        invalid(NOWHERE, "!amdgpu.pal.metadata.msgpack must hold a map, with no binary data in it")
    cdef Pal pal = Pal(arena, module.target, NULL, stated_version(arena, root))
    pal.pipeline = first_element(arena, child(&pal, root, "amdpal.pipelines"))
    registers = child(&pal, pal.pipeline, ".registers")  # llvm-mc adds it to any version
    if registers.kind != Kind.MAP:
        registers[0] = new_item(arena, Kind.MAP, 0)[0]
    for routine in routines[0]:
        shader = routine.kernel
        if shader.is_function and not shader.calls.follows_gfx:
            continue
        pal.target = routine.target
        if not is_launched(shader):
            add_function(&pal, shader)
        else:
            add_shader(&pal, shader)
        if pal.version < NAMED_FIELDS:
            add_registers(&pal, shader)
        else:
            add_fields(&pal, shader)
    return root


cdef void pal_pairs(Module* module, Vec[Routine*]* routines, Vec[uint32_t]* words) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef Pal pal = Pal(arena, module.target, new_item(arena, Kind.MAP, 0), 0)
    cdef uint32_t pair[2]
    cdef uint32_t i, stage
    for i in range(module.pal_metadata.size // sizeof(pair)):
        memcpy(pair, module.pal_metadata.items + i * sizeof(pair), sizeof(pair))
        add_to_register(&pal, pair[0], pair[1])
    for routine in routines[0]:
        shader, stage = routine.kernel, routine.kernel.shader.stage
        pal.target = routine.target
        if is_launched(shader):
            add_registers(&pal, shader)
            add_to_register(&pal, VGPR_COUNTS + stage, max(total_vgprs(shader, pal.target), 1U))
            add_to_register(&pal, SGPR_COUNTS + stage, total_sgprs(shader, pal.target))
            add_to_register(&pal, SCRATCH_SIZES + stage, scratch_size(shader))
    registers = child(&pal, pal.pipeline, ".registers")
    sort_entries(registers)
    for entry in registers.entries:
        words.push(arena, entry.key.number)
        words.push(arena, entry.value.number)
