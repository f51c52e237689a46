"""The machine model: which unit runs an instruction, for how long, and when its result arrives.

The scheduler, the estimates of loops and the simulator's clock all ask here.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

cdef enum Pipe:
    NO_PIPE  # Most pseudo-instructions vanish.
    SCALAR_PIPE, VECTOR_PIPE, TRANSCENDENTAL_PIPE, MATRIX_PIPE
    SCALAR_MEMORY_PIPE, LDS_PIPE, VECTOR_MEMORY_PIPE
    PIPES

# All three times are in cycles from the instruction's start.
cdef struct IssueCost:
    uint8_t pipe
    uint8_t issue  # The wave may then issue another instruction.
    uint16_t busy  # The unit may then start another.
    uint16_t latency  # The result may then be read.

# `format` and `traits` are the opcode's. An access moves so many `dwords` for each lane, and hits
# the cache. Waits, branches and s_nop count as any scalar instruction.
cdef extern IssueCost opcode_cost(
    const Target* target, uint32_t op, uint32_t format, uint32_t traits, uint32_t dwords
) noexcept nogil
# Of machine code. A VOPD pair costs what its first half does.
cdef extern IssueCost machine_cost(const Target* target, const Inst* inst) noexcept nogil


cdef inline bint is_memory_pipe(uint32_t pipe) noexcept nogil:
    return pipe >= SCALAR_MEMORY_PIPE
