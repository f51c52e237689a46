"""Has a packed instruction choose and negate the halves of an operand itself."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr, Operand
from gcnback._core.target.processor cimport Target

# Changes the modifiers so that use `index` may read `source` instead, if it can. That is in the
# use's own bank unless `from_any_bank` is set.
cdef extern bint absorb_shuffle(
    const Target* target, Instr* instr, uint32_t index, bint from_any_bank, Operand* source
) noexcept nogil
