"""What the source asks of the scheduler.

| Intrinsic           | Instruction     | Meaning                                                  |
| ------------------- | --------------- | -------------------------------------------------------- |
| sched.barrier       | p_sched_barrier | only the kinds in its mask may cross it                  |
| sched.group.barrier | p_sched_group   | so many of the kinds in its mask follow the group before |
| iglp.opt            | p_interleave    | other work goes between the matrix instructions          |

None of them becomes an instruction.
"""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_salu, is_valu, is_vmem

# Every instruction is of one kind.
cdef enum WorkKind:
    VECTOR_WORK, SCALAR_WORK, MATRIX_WORK, TRANSCENDENTAL_WORK, COPY_WORK
    MEMORY_READ, MEMORY_WRITE, LDS_READ, LDS_WRITE, OTHER_WORK
    WORK_KINDS

# These are the bits of the intrinsics' masks.
cdef enum:
    MASK_ALU = 0x1
    MASK_VALU = 0x2
    MASK_SALU = 0x4
    MASK_MATRIX = 0x8
    MASK_VMEM = 0x10
    MASK_VMEM_READ = 0x20
    MASK_VMEM_WRITE = 0x40
    MASK_DS = 0x80
    MASK_DS_READ = 0x100
    MASK_DS_WRITE = 0x200
    MASK_TRANSCENDENTAL = 0x400


cdef inline bint is_hint(uint32_t op) noexcept nogil:
    return op in (Opcode.P_SCHED_BARRIER, Opcode.P_SCHED_GROUP, Opcode.P_INTERLEAVE)


cdef inline uint32_t hint_mask(const Instr* hint) noexcept nogil:
    return hint.mods.imm & 0xFFFF


cdef inline uint32_t group_size(const Instr* group) noexcept nogil:
    return <uint32_t>group.mods.imm >> 16


cdef inline uint32_t kinds_named_by(const Instr* hint) noexcept nogil:
    """Has a bit for each WorkKind."""
    cdef uint32_t mask = hint_mask(hint)
    return (
        (mask & (MASK_ALU | MASK_VALU) != 0) << VECTOR_WORK
        | (mask & (MASK_ALU | MASK_SALU) != 0) << SCALAR_WORK
        | (mask & (MASK_ALU | MASK_MATRIX) != 0) << MATRIX_WORK
        | (mask & (MASK_ALU | MASK_TRANSCENDENTAL) != 0) << TRANSCENDENTAL_WORK
        | (mask & (MASK_VMEM | MASK_VMEM_READ) != 0) << MEMORY_READ
        | (mask & (MASK_VMEM | MASK_VMEM_WRITE) != 0) << MEMORY_WRITE
        | (mask & (MASK_DS | MASK_DS_READ) != 0) << LDS_READ
        | (mask & (MASK_DS | MASK_DS_WRITE) != 0) << LDS_WRITE
    )


cdef inline WorkKind work_kind(uint32_t format, uint32_t traits) noexcept nogil:
    if traits & Trait.HAS_EFFECT:
        return OTHER_WORK
    if traits & Trait.MATRIX:
        return MATRIX_WORK
    if is_valu(format):
        return TRANSCENDENTAL_WORK if traits & Trait.TRANSCENDENTAL else VECTOR_WORK
    if format == Format.DS:
        return LDS_WRITE if traits & Trait.WRITES_MEMORY else LDS_READ
    if is_vmem(format):
        return MEMORY_READ if traits & Trait.READS_MEMORY else MEMORY_WRITE
    if format == Format.PSEUDO:
        return COPY_WORK
    return SCALAR_WORK if is_salu(format) else OTHER_WORK
