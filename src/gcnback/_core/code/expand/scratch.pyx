from libc.stdint cimport uint16_t

from gcnback._core.code.expand.shader_scratch cimport build_shader_descriptor, move_arguments_aside
from gcnback._core.code.expand.state cimport ALL_LANES, add_inst, add_with_constant, scratch_sgpr
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport (
    first_temporary, has_stack, needs_descriptor, stack_unit,
)
from gcnback._core.target.abi.kernel cimport (
    ShaderStage, first_preloaded_sgpr, scratch_offset_register,
)
from gcnback._core.target.accesses cimport ACCESS_ROWS, AccessRow, load_kind, store_kind
from gcnback._core.target.isa.immediates cimport set_memory_offset, set_simm16
from gcnback._core.target.isa.inst cimport INLINE_ZERO, LITERAL, NO_REG, OFFEN, SCC, VGPR0
from gcnback._core.target.isa.opcode cimport Opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    DESCRIPTOR_SGPRS = 4
    SPARE_SGPRS = 4  # what the rest of lowering may take, above the descriptor
    OFFSET_UNIT_BITS = 8  # Where flat_scratch holds an offset, it counts 256 bytes.
    FLAT_SCRATCH_LOW = 20 | 31 << 11  # all of that hardware register, as s_setreg_b32 names it


cdef void set_up_scratch(Lowering* lowering) noexcept nogil:
    kernel, target = lowering.function.kernel, lowering.function.target
    if kernel.shader.stage != ShaderStage.NO_STAGE and has_stack(kernel):
        move_arguments_aside(lowering)
    if kernel.is_function or not needs_descriptor(kernel, target):
        return
    if kernel.shader.stage != ShaderStage.NO_STAGE:
        if not has_stack(kernel):
            place_descriptor(lowering, kernel.entry.argument_sgprs + 1)
        build_shader_descriptor(lowering, lowering.scratch_descriptor)
        return
    cdef uint32_t wave_offset = scratch_offset_register(kernel, target)
    if not has_stack(kernel):
        place_descriptor(lowering, wave_offset + 1)
        add_inst(lowering, Opcode.S_MOV_B64, lowering.scratch_descriptor + 2, 2, NO_REG)
    add_to_pair(lowering, lowering.scratch_descriptor, 0, wave_offset)
    if kernel.entry.needs_flat_scratch:
        set_flat_scratch(lowering, first_preloaded_sgpr(kernel, target) - 2, wave_offset)


cdef void place_descriptor(Lowering* lowering, uint32_t input_sgprs) noexcept nogil:
    kernel = lowering.function.kernel
    lowering.scratch_descriptor = align_up(max(kernel.usage.sgprs, input_sgprs), DESCRIPTOR_SGPRS)
    kernel.usage.sgprs = lowering.first_spare = lowering.scratch_descriptor + DESCRIPTOR_SGPRS
    if kernel.usage.sgprs + SPARE_SGPRS > lowering.function.target.sgpr_limit:
        unsupported(kernel.position, lowering.arena.format(
            "the registers that @%s names leave none for its scratch descriptor", kernel.name
        ))


cdef void add_to_pair(
    Lowering* lowering, uint32_t to, uint32_t pair, uint32_t addend
) noexcept nogil:
    add_inst(lowering, Opcode.S_ADD_U32, to, pair, addend).dst[1] = SCC
    high = add_inst(lowering, Opcode.S_ADDC_U32, to + 1, pair + 1, INLINE_ZERO)
    high.dst[1] = high.src[2] = SCC


cdef void set_flat_scratch(Lowering* lowering, uint32_t base, uint32_t wave_offset) noexcept nogil:
    target = lowering.function.target
    cdef uint32_t flat_scratch = target.sgpr_codes, half
    if has(target, Feature.FLAT_SCRATCH_OFFSET):  # The offset arrives first, and then the size.
        add_inst(lowering, Opcode.S_MOV_B32, flat_scratch, base + 1, NO_REG)
        add_inst(lowering, Opcode.S_ADD_U32, base, base, wave_offset).dst[1] = SCC
        add_with_constant(lowering, Opcode.S_LSHR_B32, flat_scratch + 1, base, OFFSET_UNIT_BITS)
        return
    if not has(target, Feature.FLAT_SCRATCH_SETREG):
        add_to_pair(lowering, flat_scratch, base, wave_offset)
        return
    add_to_pair(lowering, base, base, wave_offset)
    for half in range(2):
        inst = add_inst(lowering, Opcode.S_SETREG_B32, NO_REG, base + half, NO_REG)
        set_simm16(inst, FLAT_SCRATCH_LOW + half)


cdef void use_descriptor(const Lowering* lowering, Inst* inst) noexcept nogil:
    cdef const AccessRow* row = ACCESS_ROWS
    while row.scratch != inst.op:
        row += 1
    inst.op = row.buffer
    inst.src[3] = inst.src[2]
    inst.src[2] = inst.src[1] if inst.src[1] != NO_REG else <uint16_t>INLINE_ZERO
    inst.src[1] = lowering.scratch_descriptor
    inst.mods.addressing = OFFEN if inst.src[0] != NO_REG else 0


cdef void access_scratch(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t size, uint32_t base, uint32_t offset
) noexcept nogil:
    target = lowering.function.target
    cdef uint32_t dword, near
    if (offset + 4 * (size - 1)) >> (target.global_offset_bits - 1):
        near = offset & (1U << target.global_offset_bits - 2) - 1
        base = far_address(lowering, base, (offset - near) * stack_unit(target))
        offset = near
    if has(target, Feature.ARCHITECTED_SCRATCH):
        add_access(lowering, is_spill, reg, size, base, offset)
        return
    for dword in range(size):
        inst = add_access(lowering, is_spill, reg + dword, 1, base, offset + 4 * dword)
        use_descriptor(lowering, inst)


cdef Inst* add_access(
    Lowering* lowering, bint is_spill, uint32_t reg, uint32_t size, uint32_t base, uint32_t offset
) noexcept nogil:
    if is_spill:
        inst = add_inst(lowering, ACCESS_ROWS[store_kind(4 * size)].scratch, NO_REG, NO_REG, base)
        inst.src[2] = reg
    else:
        inst = add_inst(lowering, ACCESS_ROWS[load_kind(4 * size)].scratch, reg, NO_REG, base)
    set_memory_offset(inst, offset)
    return inst


cdef bint still_holds(Lowering* lowering, uint32_t sgpr, uint32_t constant) noexcept nogil:
    """Has it been set to that in this block, with only vector results since?"""
    cdef uint32_t count = lowering.out.size, i
    for i in reversed(range(count - min(count, 32U), count)):
        inst = lowering.out.items[i]
        if not VGPR0 <= inst.dst[0] or inst.dst[1] != NO_REG or inst.op >= Opcode.P_INPUT:
            return inst.op == Opcode.S_MOV_B32 and inst.dst[0] == sgpr and (
                inst.src[0] == LITERAL and inst.literal == constant
            )
    return False


cdef uint32_t far_address(Lowering* lowering, uint32_t base, uint32_t offset) noexcept nogil:
    cdef uint32_t address = scratch_sgpr(lowering)
    cdef uint32_t saved = first_temporary(lowering.function.kernel)
    if base == NO_REG:
        if not still_holds(lowering, address, offset):
            add_with_constant(lowering, Opcode.S_MOV_B32, address, NO_REG, offset)
        return address
    if lowering.scc_is_live:
        inst = add_inst(lowering, Opcode.S_CSELECT_B32, saved, ALL_LANES, INLINE_ZERO)
        inst.src[2] = SCC
    add_with_constant(lowering, Opcode.S_ADD_U32, address, base, offset)
    if lowering.scc_is_live:
        add_inst(lowering, Opcode.S_CMP_LG_U32, SCC, saved, INLINE_ZERO)
    return address
