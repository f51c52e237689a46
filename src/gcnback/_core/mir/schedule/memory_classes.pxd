"""Which accesses the scheduler may move past each other."""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.mir.immediates cimport memory_offset
from gcnback._core.mir.ir cimport Instr, Operand, OperandKind
from gcnback._core.target.isa.opcode cimport Format, Opcode, Trait, is_vmem, op_info

cdef enum Memory:
    IN_LDS = 1
    IN_GLOBAL = 2
    IN_SCRATCH = 4
    ANYWHERE = 7


cdef inline uint32_t memory_of(const Instr* instr, uint32_t format, uint32_t traits) noexcept nogil:
    """A descriptor may be that of scratch, unless its origin is known."""
    if format == Format.DS:
        return IN_LDS
    if traits & Trait.LOADS_TO_LDS:
        return ANYWHERE
    if format == Format.SCRATCH_MEMORY:
        return IN_SCRATCH
    if format == Format.GLOBAL_MEMORY or format == Format.SMEM:
        return IN_GLOBAL
    if format != Format.FLAT_MEMORY and instr.alias_class:
        return IN_GLOBAL
    return IN_GLOBAL | IN_SCRATCH if is_vmem(format) and format != Format.FLAT_MEMORY else ANYWHERE


cdef inline bint is_fence(uint32_t op) noexcept nogil:
    """Its effect is to order accesses, so arithmetic may move across it."""
    return op in (
        Opcode.P_BARRIER, Opcode.S_BARRIER, Opcode.S_BARRIER_SIGNAL, Opcode.S_BARRIER_WAIT,
        Opcode.P_ASYNC_MARK, Opcode.P_ASYNC_WAIT, Opcode.S_WAITCNT, Opcode.S_WAITCNT_VSCNT,
        Opcode.S_WAIT_LOADCNT, Opcode.S_WAIT_STORECNT, Opcode.S_WAIT_SAMPLECNT,
        Opcode.S_WAIT_BVHCNT, Opcode.S_WAIT_DSCNT, Opcode.S_WAIT_KMCNT,
        Opcode.S_WAIT_LOADCNT_DSCNT, Opcode.S_WAIT_STORECNT_DSCNT, Opcode.BUFFER_GL0_INV,
        Opcode.GLOBAL_INV,
    )


cdef inline bint is_same_operand(const Operand* a, const Operand* b) noexcept nogil:
    if a.kind == OperandKind.VALUE:
        return b.kind == a.kind and a.value == b.value and a.offset == b.offset and a.size == b.size
    return a.kind == OperandKind.ABSENT and b.kind == a.kind


cdef inline bint are_apart(
    const Instr* load, uint32_t load_format, const Instr* store, uint32_t store_format
) noexcept nogil:
    """They are if their alias classes differ, or if their offsets from one address keep them so."""
    if load.alias_class == 0 or store.alias_class == 0:
        return False
    if load.alias_class != store.alias_class:
        return True
    if load_format != store_format or op_info(store.op).traits & Trait.READS_MEMORY:
        return False
    if load_format != Format.GLOBAL_MEMORY and load_format != Format.SCRATCH_MEMORY:
        return False
    if not is_same_operand(load.uses, store.uses):
        return False
    cdef int32_t distance = memory_offset(store) - memory_offset(load)
    if -4 * <int32_t>store.uses[2].size < distance < 4 * <int32_t>load.defs[0].size:
        return False
    return is_same_operand(load.uses + 1, store.uses + 1)
