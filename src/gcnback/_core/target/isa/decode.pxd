"""Machine words to instructions."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

# Returns the dwords consumed, or 0 if they are no instruction of the tables. `out` has room for
# two: a VOPD pair fills both. Operands that the row lacks or the words leave out are NO_REG.
cdef extern uint32_t decode(
    const Target* target, const uint32_t* words, uint32_t available, Inst* out
) noexcept nogil
