"""What the two halves of the verifier share."""
from gcnback._core.mir.ir cimport Function, Instr
from gcnback._core.mir.printer cimport instr_text
from gcnback._core.support.errors cimport broken, invalid


cdef struct Verifier:
    Function* function
    bint scc_is_settled
    bint blames_input


cdef inline void require(
    Verifier* verifier, bint holds, const Instr* instr, const char* rule
) noexcept nogil:
    if holds:
        return
    cdef const char* message = verifier.function.arena.format(
        "%s: bb%u: %s", rule, instr.block.index, instr_text(verifier.function, instr)
    )
    if verifier.blames_input:
        invalid(instr.position, message)
    broken(message)
