"""Questions about the operands of an instruction."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.inst cimport (
    A16, D16, FIRST_EXTRA_ADDRESS, IDXEN, LWE, NO_REG, OFFEN, R128, TFE, Dim, Inst, Modifiers,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_BIAS, IMAGE_CLAMP, IMAGE_COMPARE, IMAGE_G16, IMAGE_GATHER, IMAGE_GRADIENTS, IMAGE_LOD,
    IMAGE_MOVES_RAY, IMAGE_NO_COORDINATES, IMAGE_OFFSET, IMAGE_RAY, IMAGE_SAMPLER, Format, OpInfo,
    Opcode, Slot, is_buffer, slot_dwords,
)
from gcnback._core.target.isa.rays cimport HIT_DWORDS, MOVED_RAY_END, RAY_PARTS, ray_part_start
from gcnback._core.target.processor cimport Family, Feature, Target, has


cdef inline uint32_t use_count(const Inst* inst, const OpInfo* info) noexcept nogil:
    return info.use_count + inst.mods.extra_addresses


cdef inline const Slot* use_slot(const OpInfo* info, uint32_t use) noexcept nogil:
    """An image instruction's extra addresses are like its first."""
    return &info.uses[use if use < FIRST_EXTRA_ADDRESS or use < info.use_count else 0]


cdef inline uint32_t address_use(uint32_t index) noexcept nogil:
    """The use that is an image instruction's address operand number `index`."""
    return FIRST_EXTRA_ADDRESS + index - 1 if index else 0


cdef inline uint32_t image_address(const Inst* inst, uint32_t dword) noexcept nogil:
    """The VGPR that holds a dword of the address, unless that is a ray."""
    cdef uint32_t index = min(dword, inst.mods.extra_addresses)
    return inst.src[address_use(index)] + dword - index


cdef inline uint32_t address_operand_limit(const Target* target, const OpInfo* info) noexcept nogil:
    if target.family >= Family.GFX12 and info.image & IMAGE_SAMPLER:
        return target.address_operands - 1
    return target.address_operands


cdef inline bint has_ray_parts(const Target* target, const OpInfo* info) noexcept nogil:
    return info.image & IMAGE_RAY and has(target, Feature.PARTIAL_NSA)


cdef inline uint32_t address_start(
    const Target* target, const OpInfo* info, const Modifiers* mods, uint32_t index
) noexcept nogil:
    """The dword of the address with which operand number `index` starts."""
    return ray_part_start(info, mods, index) if has_ray_parts(target, info) else index


cdef inline uint32_t most_address_operands(
    const Target* target, const OpInfo* info, const Modifiers* mods
) noexcept nogil:
    if has_ray_parts(target, info):
        return RAY_PARTS - (mods.flags & A16 != 0)
    return min(<uint32_t>mods.address_dwords, address_operand_limit(target, info))


cdef inline uint32_t address_register(
    const Target* target, const OpInfo* info, const Inst* inst, uint32_t index
) noexcept nogil:
    """The first VGPR of operand number `index`, which may lie within the last that `inst` has."""
    cdef uint32_t held = min(index, inst.mods.extra_addresses)
    cdef uint32_t start = address_start(target, info, &inst.mods, held)
    return inst.src[address_use(held)] + address_start(target, info, &inst.mods, index) - start


cdef inline uint32_t address_size(
    const Target* target, const OpInfo* info, const Modifiers* mods, uint32_t index, uint32_t last
) noexcept nogil:
    """The dwords of operand number `index`. Number `last` has all that remain."""
    end = mods.address_dwords if index == last else address_start(target, info, mods, index + 1)
    return end - address_start(target, info, mods, index)


cdef inline uint32_t image_data_dwords(const OpInfo* info, const Modifiers* mods) noexcept nogil:
    if info.image & IMAGE_RAY:
        return MOVED_RAY_END if info.image & IMAGE_MOVES_RAY else HIT_DWORDS
    cdef uint32_t mask = mods.channels
    cdef uint32_t count = max(1, (mask & 1) + (mask >> 1 & 1) + (mask >> 2 & 1) + (mask >> 3 & 1))
    if info.image & IMAGE_GATHER:
        count = 4
    if mods.flags & D16:
        count = (count + 1) // 2
    return count + (mods.flags & (TFE | LWE) != 0)


cdef inline uint32_t image_address_dwords(
    const Target* target, const OpInfo* info, const Modifiers* mods
) noexcept nogil:
    """What the opcode, the dimensions and A16 call for."""
    cdef uint32_t parts = info.image, coordinates = 0x43323321 >> 4 * mods.dim & 15
    cdef uint32_t slopes = 3 if mods.dim == Dim.DIM_3D else 2, count
    if parts & IMAGE_RAY:
        return ray_part_start(info, mods, RAY_PARTS)
    if mods.dim == Dim.DIM_1D or mods.dim == Dim.DIM_1D_ARRAY:
        slopes = 1
    if parts & IMAGE_NO_COORDINATES:
        coordinates = 0
    coordinates += parts & (IMAGE_LOD | IMAGE_CLAMP) != 0
    count = (coordinates + 1) // 2 if mods.flags & A16 else coordinates
    count += (parts & IMAGE_OFFSET != 0) + (parts & IMAGE_BIAS != 0) + (parts & IMAGE_COMPARE != 0)
    if parts & IMAGE_G16 or (mods.flags & A16 and not has(target, Feature.G16_OPCODES)):
        slopes = (slopes + 1) // 2
    return count + (2 * slopes if parts & IMAGE_GRADIENTS else 0)


cdef inline uint32_t def_size(
    const Target* target, const OpInfo* info, uint32_t format, const Modifiers* mods, uint32_t index
) noexcept nogil:
    if format == Format.MIMG:
        return image_data_dwords(info, mods)
    return slot_dwords(target, &info.defs[index]) + (mods.flags & TFE != 0)


cdef inline uint32_t use_size(
    const Target* target, const OpInfo* info, uint32_t format, const Modifiers* mods, uint32_t use
) noexcept nogil:
    """In dwords. But the vector address of a global access with a scalar base has only one."""
    if format == Format.MIMG:
        if use == 0 or use >= FIRST_EXTRA_ADDRESS:
            index = use - FIRST_EXTRA_ADDRESS + 1 if use else 0
            return address_size(target, info, mods, index, mods.extra_addresses)
        if use == 1 and mods.flags & R128:
            return 4
        if use == 3:
            return image_data_dwords(info, mods)
    elif use == 0 and is_buffer(format) and mods.addressing >= OFFEN | IDXEN:  # or ADDR64
        return 2
    return slot_dwords(target, use_slot(info, use))


cdef inline uint32_t def_dwords(
    const Target* target, const Inst* inst, const OpInfo* info, uint32_t format, uint32_t index
) noexcept nogil:
    return def_size(target, info, format, &inst.mods, index)


cdef inline uint32_t use_dwords(
    const Target* target, const Inst* inst, const OpInfo* info, uint32_t format, uint32_t use
) noexcept nogil:
    if use == 0 and format == Format.GLOBAL_MEMORY and inst.src[1] != NO_REG:
        return 1
    return use_size(target, info, format, &inst.mods, use)


cdef inline bint takes_immediate(uint32_t op, uint32_t format) noexcept nogil:
    if format == Format.SOPP:
        return op not in (
            Opcode.S_ENDPGM, Opcode.S_CODE_END, Opcode.S_BARRIER, Opcode.S_WAIT_IDLE,
            Opcode.S_WAKEUP, Opcode.S_ICACHE_INV, Opcode.S_SET_GPR_IDX_OFF, Opcode.S_TTRACEDATA,
            Opcode.S_TTRACEDATA_M0, Opcode.S_BARRIER_LEAVE,
        )
    return format == Format.SOPK or op in (
        Opcode.S_SET_GPR_IDX_ON, Opcode.S_SENDMSG_RTN_B32, Opcode.S_SENDMSG_RTN_B64
    )
