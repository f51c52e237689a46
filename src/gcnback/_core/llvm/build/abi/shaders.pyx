from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport extract, find, leaf, remove_dead_nodes, replace
from gcnback._core.dag.node cimport Dag, Node, NodePointer, Op
from gcnback._core.llvm.build.abi.convention cimport pack, packed_bits, unpack
from gcnback._core.llvm.build.attributes cimport stated_number
from gcnback._core.llvm.build.body.scalars cimport gather
from gcnback._core.llvm.build.state cimport Builder, Function, Parameter, Type, Value, is_float
from gcnback._core.llvm.build.types cimport flatten, new_parts
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport Abi, Kernel, ShaderStage
from gcnback._core.target.abi.shader cimport (
    FIRST_CHAINED_VGPR, MOST_SHADER_SGPRS, MOST_SHADER_VGPRS, NO_TABLE_HIGH, PIXEL_INPUTS,
    first_argument_sgpr,
)

cdef enum:
    UNSETTLED = 0x10000  # is added to the numbers of pixel inputs, until they have their VGPRs
    # Bits of SPI_PS_INPUT_ENA:
    PERSPECTIVE_SAMPLE = 1
    PERSPECTIVE_WEIGHTS = 0xF
    ANY_WEIGHTS = 0x7F
    POSITION_W = 1 << 11


cdef void describe_shader(Builder* b, Function* function) noexcept nogil:
    cdef Kernel* shader = function.dag.kernel
    cdef Type* result = function.type.element
    cdef bint is_pixel = shader.shader.stage == ShaderStage.PIXEL
    if shader.shader.stage != ShaderStage.COMPUTE and not (
        function.attributes.max_workgroup_size or shader.attributes.required_size[0]
    ):
        shader.attributes.max_workgroup_size = function.dag.target.wave_size
    if result != b.void_type:
        flatten(b, result)
        shader.shader.returns_values = result.parts != 0
    shader.entry.argument_sgprs = first_argument_sgpr(shader.abi)
    if shader.shader.chaining:
        shader.entry.argument_sgprs, shader.entry.argument_vgprs = 0, FIRST_CHAINED_VGPR
    shader.shader.table_high = stated_number(b, function, Key.AMDGPU_GIT_PTR_HIGH, NO_TABLE_HIGH)
    shader.shader.exports_color = (
        stated_number(b, function, Key.AMDGPU_COLOR_EXPORT, is_pixel) != 0
    )
    shader.shader.exports_depth = stated_number(b, function, Key.AMDGPU_DEPTH_EXPORT, False) != 0
    shader.shader.has_quad_outputs = (
        stated_number(b, function, Key.AMDGPU_PS_WQM_OUTPUTS, False) != 0
    )
    if is_pixel:
        shader.shader.pixel_inputs_allocated = stated_number(
            b, function, Key.INITIALPSINPUTADDR, 0
        )


cdef void check_room(Builder* b, const char* what, uint32_t sgprs, uint32_t vgprs) noexcept nogil:
    if sgprs > MOST_SHADER_SGPRS or vgprs > MOST_SHADER_VGPRS:
        invalid(b.dag.position, b.arena.format(
            "the %s of a shader must fit in %u SGPRs and %u VGPRs",
            what, <uint32_t>MOST_SHADER_SGPRS, <uint32_t>MOST_SHADER_VGPRS,
        ))


# Arguments

cdef Node* joined_registers(Builder* b, Op op, uint32_t first, uint32_t count) noexcept nogil:
    """A descriptor or a pointer that is aligned where it arrives stays one value."""
    cdef uint32_t i
    if op == Op.SCALAR_PARAMETER and count in (2, 4, 8) and first % min(count, 4U) == 0:
        return leaf(b.dag, op, 32 * count, first)
    cdef Node** dwords = b.arena.make[NodePointer](count)
    for i in range(count):
        dwords[i] = leaf(b.dag, op, 32, first + i)
    return gather(b, dwords, 0, 32 * count)


cdef int dwords_of(Builder* b, Type* field) noexcept nogil:
    flatten(b, field)
    return packed_bits(field) // 32


cdef Node** shader_argument(Builder* b, const Parameter* parameter) noexcept nogil:
    cdef Kernel* shader = b.dag.kernel
    cdef Node** parts = new_parts(b, parameter.type)
    cdef uint32_t* taken = (
        &shader.entry.argument_sgprs if parameter.is_inreg else &shader.entry.argument_vgprs
    )
    cdef Op op = Op.SCALAR_PARAMETER if parameter.is_inreg else Op.PARAMETER
    cdef uint32_t first, count
    if parameter.byval != NULL or parameter.byref != NULL:
        invalid(parameter.position, "a shader's argument cannot be 'byval' or 'byref'")
    for field in parameter.type.fields:
        first, count = taken[0], dwords_of(b, field.type)
        taken[0] += count
        check_room(b, "arguments", shader.entry.argument_sgprs, shader.entry.argument_vgprs)
        if op == Op.PARAMETER and shader.shader.stage == ShaderStage.PIXEL:
            first += UNSETTLED
        unpack(b, field.type, joined_registers(b, op, first, count), parts + field.first_part)
    return parts


cdef inline Node* unsettled(Dag* dag, uint32_t dword) noexcept nogil:
    """NULL if nothing uses it."""
    return find(dag, Op.PARAMETER, 32, 0, NULL, UNSETTLED + dword)


cdef inline bint lacks_weights(uint32_t inputs) noexcept nogil:
    """With such a choice of inputs, the hardware hangs."""
    return not inputs & ANY_WEIGHTS or inputs & POSITION_W and not inputs & PERSPECTIVE_WEIGHTS


cdef void measure_inputs(Builder* b, Function* function, Vec[uint32_t]* sizes) noexcept nogil:
    """Each scalar or vector that is not `inreg` is an input."""
    for parameter in function.parameters:
        if not parameter.is_inreg:
            for field in parameter.type.fields:
                sizes.push(b.arena, dwords_of(b, field.type))


cdef uint32_t used_inputs(Dag* dag, Vec[uint32_t]* sizes) noexcept nogil:
    cdef uint32_t used = 0, first = 0, input, dword
    for input in range(min(sizes.size, <uint32_t>PIXEL_INPUTS)):
        for dword in range(first, first + sizes.items[input]):
            if unsettled(dag, dword) != NULL:
                used |= 1U << input
        first += sizes.items[input]
    return used


cdef void settle_pixel_inputs(Builder* b, Function* function) noexcept nogil:
    cdef Vec[uint32_t]* sizes = b.arena.make[Vec[uint32_t]]()
    cdef Dag* dag = function.dag
    cdef Kernel* shader = dag.kernel
    cdef uint32_t first = 0, vgpr = 0, input, i
    measure_inputs(b, function, sizes)
    remove_dead_nodes(dag)
    cdef uint32_t enabled = used_inputs(dag, sizes)
    cdef uint32_t placed = shader.shader.pixel_inputs_allocated | enabled
    shader.shader.pixel_inputs_allocated = placed
    if lacks_weights(placed):
        shader.shader.pixel_inputs_allocated |= PERSPECTIVE_SAMPLE
        enabled |= PERSPECTIVE_SAMPLE
        vgpr = 2
    if shader.abi == Abi.PAL and lacks_weights(enabled):  # Mesa sees to this itself
        enabled |= 1U << trailing_zeros(shader.shader.pixel_inputs_allocated)
    shader.shader.pixel_inputs_enabled = enabled
    shader.entry.argument_vgprs = vgpr
    for input in range(sizes.size):
        if input >= PIXEL_INPUTS or placed >> input & 1:
            for i in range(sizes.items[input]):
                if unsettled(dag, first + i) != NULL:
                    replace(dag, unsettled(dag, first + i), leaf(dag, Op.PARAMETER, 32, vgpr + i))
            vgpr += sizes.items[input]
            if input >= PIXEL_INPUTS or enabled >> input:
                shader.entry.argument_vgprs = vgpr
        first += sizes.items[input]


# Results

cdef void pack_fields(Builder* b, Value value, bint floats, Vec[Node*]* dwords) noexcept nogil:
    cdef Vec[Node*]* words = b.arena.make[Vec[NodePointer]]()
    cdef uint32_t offset
    for field in value.type.fields:
        if is_float(field.type) == floats:
            flatten(b, field.type)
            pack(b, Value(field.type, value.parts + field.first_part), &b.function.result, words)
    for word in words[0]:
        for offset in range(0, word.bits, 32):
            dwords.push(b.arena, extract(b.dag, word, offset, 32))


cdef void pack_shader_result(Builder* b, Value value, Vec[Node*]* words) noexcept nogil:
    pack_fields(b, value, False, words)
    cdef uint32_t sgprs = words.size
    pack_fields(b, value, True, words)
    b.dag.kernel.shader.result_sgprs = sgprs
    check_room(b, "results", sgprs, words.size - sgprs)
