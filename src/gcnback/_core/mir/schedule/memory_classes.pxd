"""Which accesses the scheduler may move past each other."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.opcode cimport Format, Trait, is_vmem

cdef enum Memory:
    IN_LDS = 1
    IN_GLOBAL = 2
    IN_SCRATCH = 4
    ANYWHERE = 7


cdef inline uint32_t memory_of(uint32_t format, uint32_t traits) noexcept nogil:
    if format == Format.DS:
        return IN_LDS
    if traits & Trait.READS_MEMORY and traits & Trait.WRITES_MEMORY:
        return ANYWHERE  # it may be a load into LDS
    if format == Format.SCRATCH_MEMORY:
        return IN_SCRATCH
    if format == Format.GLOBAL_MEMORY or format == Format.SMEM:
        return IN_GLOBAL
    return IN_GLOBAL | IN_SCRATCH if is_vmem(format) and format != Format.FLAT_MEMORY else ANYWHERE
