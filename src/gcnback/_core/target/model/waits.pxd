"""What an instruction of machine code waits for, on any processor."""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.target.processor cimport Target

# gfx12 calls the first three loadcnt, dscnt and storecnt, and alone has the last two.
cdef enum Counter:
    VMCNT, LGKMCNT, VSCNT, EXPCNT, SAMPLECNT, KMCNT, COUNTER_COUNT

cdef extern bint is_counter_wait(uint32_t op) noexcept nogil
# Of such an opcode with the value `stated`: how many operations each Counter may still have in
# flight afterwards, or NO_WAIT.
cdef extern void awaited_counts(
    const Target* target, uint32_t op, uint32_t stated, uint8_t* counts
) noexcept nogil
