"""The machine model: which unit runs an instruction, for how long, and when its result arrives."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from gcnback._core.mir.ir cimport Instr, Operand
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

cdef extern IssueCost issue_cost(
    const Target* target, const Instr* instr, uint32_t format, uint32_t traits
) noexcept nogil
# So many instructions or s_nop states must part a result from this use of it. This covers only the
# common rows of code/hazards/hazards.table: a row that it misses costs time, and nothing else.
cdef extern uint32_t wait_states_between(
    const Target* target, const Instr* source, uint32_t source_pipe, const Instr* user,
    uint32_t user_pipe, const Operand* use
) noexcept nogil
# Has a bit for each Pipe whose accesses the instruction waits for.
cdef extern uint32_t pipes_drained_by(const Target* target, const Instr* instr) noexcept nogil


cdef inline bint is_memory_pipe(uint32_t pipe) noexcept nogil:
    return pipe >= SCALAR_MEMORY_PIPE
