"""What the two halves of the verifier share."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function, Instr
from gcnback._core.mir.printer cimport instr_text
from gcnback._core.support.errors cimport broken, invalid


cdef struct MirVerifier:
    Function* function
    bint has_linear_cfg  # straight after selection, the logical CFG stands for both
    bint scc_is_settled
    bint blames_input


cdef inline void require(
    MirVerifier* verifier, bint holds, const Instr* instr, const char* rule
) noexcept nogil:
    if holds:
        return
    cdef const char* message = verifier.function.arena.format(
        "%s: bb%u: %s", rule, instr.block.index, instr_text(verifier.function, instr)
    )
    if verifier.blames_input:
        invalid(instr.position, message)
    broken(message)


cdef inline void take_registers(
    MirVerifier* verifier, bint* is_taken, const Instr* instr, uint32_t first, uint32_t size,
    const char* rule,
) noexcept nogil:
    """Requires that none is taken yet. `is_taken` is by operand code."""
    cdef uint32_t reg
    for reg in range(first, first + size):
        require(verifier, not is_taken[reg], instr, rule)
        is_taken[reg] = True
