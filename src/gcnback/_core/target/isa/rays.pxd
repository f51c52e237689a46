"""The operands of the instructions that intersect a ray with a node of a bounding volume hierarchy.

The address has up to five parts. From gfx11 on, each part can be an operand of its own.

    node, extent, origin, direction, its inverse      With A16 the last two share three dwords.
    node, extent and mask, origin, direction, offsets  This is for those that move the ray.

Those that move the ray write its origin and its direction in place. Their data counts as one tuple
with the two, which follow the ten dwords of the result, so that they need no further definitions.
"""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.inst cimport A16, R128, UNNORMALIZED, Modifiers
from gcnback._core.target.isa.opcode cimport IMAGE_MOVES_RAY, OpInfo, Opcode, op_info
from gcnback._core.target.processor cimport Feature, Target, has

cdef enum:
    RAY_PARTS = 5
    ORIGIN_PART = 2
    DIRECTION_PART = 3

# These count dwords of the data.
cdef enum:
    HIT_DWORDS = 4
    MOVED_ORIGIN = 10
    MOVED_DIRECTION = 13
    MOVED_RAY_END = 16


cdef inline uint32_t ray_part_sizes(const OpInfo* info, const Modifiers* mods) noexcept nogil:
    """Each hexadecimal digit, from the lowest on, is the dwords of a part."""
    if info.image & IMAGE_MOVES_RAY:
        return 0x13322 if info == op_info(Opcode.IMAGE_BVH8_INTERSECT_RAY) else 0x23322
    cdef uint32_t node = 2 if info == op_info(Opcode.IMAGE_BVH64_INTERSECT_RAY) else 1
    return node | (0x3310 if mods.flags & A16 else 0x33310)


cdef inline uint32_t ray_part_start(
    const OpInfo* info, const Modifiers* mods, uint32_t part
) noexcept nogil:
    cdef uint32_t sizes = ray_part_sizes(info, mods), start = 0, i
    for i in range(min(part, <uint32_t>RAY_PARTS)):
        start += sizes >> 4 * i & 15
    return start


cdef inline uint32_t ray_flags(const Target* target) noexcept nogil:
    """These must be set, as must all four channels, though assembly spells none of them."""
    return R128 if has(target, Feature.UNORM_NEEDS_SAMPLER) else R128 | UNNORMALIZED


cdef inline bint traverses_stack(uint32_t op) noexcept nogil:
    return Opcode.DS_BVH_STACK_RTN_B32 <= op <= Opcode.DS_BVH_STACK_PUSH8_POP2_RTN_B64
