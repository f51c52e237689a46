"""Whether a vector instruction's operands fit its 32-bit encoding."""
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.isa.opcode cimport OpInfo
from gcnback._core.target.processor cimport Target

# The opcode, whose row is `info`, must have such an encoding. Of the modifiers only op_sel counts.
cdef extern bint fits_short_form(
    const Target* target, const OpInfo* info, const Inst* inst
) noexcept nogil
