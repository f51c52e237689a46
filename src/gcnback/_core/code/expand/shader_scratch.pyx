from gcnback._core.code.expand.state cimport add_inst, add_with_constant
from gcnback._core.module.symbols cimport ABSOLUTE, SymbolRef, packed_symbol, scratch_word_symbol
from gcnback._core.target.abi.kernel cimport Abi, ShaderStage
from gcnback._core.target.abi.shader cimport (
    MERGED_USER_DATA, NO_TABLE_HIGH, argument_shift, is_merged, wave_offset_sgpr,
)
from gcnback._core.target.isa.immediates cimport set_literal_symbol, set_memory_offset
from gcnback._core.target.isa.inst cimport INLINE_ZERO, LITERAL, NO_REG, SCC
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

# The descriptor's last word.
cdef enum:
    RDNA_FORMAT = 0x31016000  # raw 32-bit floats, with no check of bounds
    GCN_FORMAT = 0xF000
    DWORD_ELEMENTS = 1 << 19
    ADDS_LANE = 1 << 23
    STRIDE_32 = 2 << 21  # lanes are interleaved in groups of so many
    STRIDE_64 = 3 << 21

cdef enum:
    COMPUTE_ENTRY = 16  # in PAL's global table; the one for graphics is first


cdef inline uint32_t argument(Lowering* lowering, uint32_t sgpr) noexcept nogil:
    return sgpr + argument_shift(lowering.function.kernel)


cdef void move_arguments_aside(Lowering* lowering) noexcept nogil:
    shader = lowering.function.kernel
    cdef uint32_t wave_offset = wave_offset_sgpr(shader, lowering.function.target)
    cdef uint32_t count = max(shader.entry.argument_sgprs, wave_offset + 1), sgpr
    shader.usage.sgprs = max(shader.usage.sgprs, argument(lowering, count))
    for sgpr in reversed(range(count)):
        add_inst(lowering, Opcode.S_MOV_B32, argument(lowering, sgpr), sgpr, NO_REG)


cdef void load_from_global_table(Lowering* lowering, uint32_t first) noexcept nogil:
    """PAL describes one buffer for waves of both sizes."""
    shader = lowering.function.kernel
    if shader.shader.table_high == <uint32_t>NO_TABLE_HIGH:
        add_inst(lowering, Opcode.S_GETPC_B64, first, NO_REG, NO_REG)
    else:
        add_with_constant(lowering, Opcode.S_MOV_B32, first + 1, NO_REG, shader.shader.table_high)
    low = argument(lowering, MERGED_USER_DATA if is_merged(shader, lowering.function.target) else 0)
    add_inst(lowering, Opcode.S_MOV_B32, first, low, NO_REG)
    load = add_inst(lowering, Opcode.S_LOAD_B128, first, first, NO_REG)
    set_memory_offset(load, COMPUTE_ENTRY if shader.shader.stage == ShaderStage.COMPUTE else 0)
    if lowering.function.target.wave_size == 32:
        add_with_constant(
            lowering, Opcode.S_AND_B32, first + 3, first + 3, ~<uint32_t>(STRIDE_64 - STRIDE_32)
        )


cdef void move_symbol(Lowering* lowering, uint32_t to, SymbolRef symbol) noexcept nogil:
    inst = add_inst(lowering, Opcode.S_MOV_B32, to, LITERAL, NO_REG)
    set_literal_symbol(inst, packed_symbol(symbol))
    inst.mods.addressing = ABSOLUTE


cdef void build_from_base(Lowering* lowering, uint32_t first) noexcept nogil:
    """Mesa supplies the first two words."""
    shader, target = lowering.function.kernel, lowering.function.target
    cdef uint32_t format = ADDS_LANE | (STRIDE_32 if target.wave_size == 32 else STRIDE_64)
    if has(target, Feature.BUFFER_BOUNDS_MODES):
        format |= RDNA_FORMAT
    format |= GCN_FORMAT if has(target, Feature.SCRATCH_DATA_FORMAT) else 0
    format |= DWORD_ELEMENTS if has(target, Feature.SCRATCH_ELEMENT_SIZE) else 0
    if shader.abi == Abi.BARE:
        move_symbol(lowering, first, scratch_word_symbol(0))
        move_symbol(lowering, first + 1, scratch_word_symbol(1))
    else:
        op = Opcode.S_MOV_B64 if shader.shader.stage == ShaderStage.COMPUTE else Opcode.S_LOAD_B64
        add_inst(lowering, op, first, argument(lowering, 0), NO_REG)
    add_with_constant(lowering, Opcode.S_MOV_B32, first + 2, NO_REG, 0xFFFFFFFFU)
    add_with_constant(lowering, Opcode.S_MOV_B32, first + 3, NO_REG, format)


cdef void build_shader_descriptor(Lowering* lowering, uint32_t first) noexcept nogil:
    shader = lowering.function.kernel
    if shader.abi == Abi.PAL:
        load_from_global_table(lowering, first)
    else:
        build_from_base(lowering, first)
    wave_offset = argument(lowering, wave_offset_sgpr(shader, lowering.function.target))
    add_inst(lowering, Opcode.S_ADD_U32, first, first, wave_offset).dst[1] = SCC
    carry = add_inst(lowering, Opcode.S_ADDC_U32, first + 1, first + 1, INLINE_ZERO)
    carry.dst[1] = carry.src[2] = SCC
