"""Instructions to machine words."""
from libc.stdint cimport uint32_t

from gcnback._core.isa.inst cimport Inst
from gcnback._core.isa.target cimport Target

cdef enum:
    MAX_DWORDS = 5

# Returns the dwords written. A DUAL_X writes its pair, inst[1] included, and a DUAL_Y nothing.
cdef uint32_t encode(const Target* target, const Inst* inst, uint32_t* out) noexcept nogil
