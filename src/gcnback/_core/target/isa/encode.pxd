"""Instructions to machine words."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

cdef enum:
    MAX_DWORDS = 5

# Returns the dwords written. A DUAL_X writes its pair, inst[1] included, and a DUAL_Y nothing.
cdef extern uint32_t encode(const Target* target, const Inst* inst, uint32_t* out) noexcept nogil
