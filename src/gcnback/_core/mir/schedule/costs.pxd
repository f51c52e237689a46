"""What target/model/costs says of an instruction in MIR, and the wait states that it needs."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.mir.ir cimport Instr, MBlock, Operand
from gcnback._core.target.model.costs cimport IssueCost
from gcnback._core.target.processor cimport Target

cdef enum:
    TRIPS_LOG2 = 3  # A loop is taken to run eight times.
    DEEPEST_WEIGHED_LOOP = 6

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


cdef inline uint64_t trips_of(const MBlock* block) noexcept nogil:
    return 1ULL << TRIPS_LOG2 * min(block.loop_depth, <uint32_t>DEEPEST_WEIGHED_LOOP)
