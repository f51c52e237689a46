"""Whether a vector instruction's operands fit its 32-bit encoding, and which may be halves."""
from libc.stdint cimport uint32_t

from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport OpInfo
from gcnback._core.target.processor cimport Target

# The opcode, whose row is `info`, must have such an encoding. Of the modifiers only op_sel counts.
cdef extern bint fits_short_form(
    const Target* target, const OpInfo* info, const Inst* inst
) noexcept nogil
# Whether its 16-bit operands may be high halves. For gfx12, LLVM's tools read that of most opcodes
# only under +real-true16, and otherwise show the low half. So it takes that feature here too.
cdef extern bint takes_high_halves(const Target* target, uint32_t op) noexcept nogil
