"""What operands an instruction can be encoded with."""
from libc.stdint cimport uint64_t

from gcnback._core.mir.ir cimport Instr
from gcnback._core.target.isa.opcode cimport Slot
from gcnback._core.target.processor cimport Target

cdef enum Fit:
    FITS
    FITS_SHORT  # only in its short encoding, where a compare or a carry goes to VCC
    FITS_COMMUTED  # likewise, with uses 0 and 1 exchanged
    FITS_AS_FMAAK  # a v_fma_f32 whose literal is the addend
    FITS_AS_FMAMK  # or a factor
    DOES_NOT_FIT

# Of a real instruction whose operands are each in a place that its slot allows: the constant bus,
# and where a literal may stand.
cdef extern Fit fit(const Target* target, const Instr* instr) noexcept nogil
cdef extern bint is_inline(const Target* target, const Slot* slot, uint64_t imm) noexcept nogil
# Whether 32 bits of literal can stand for it.
cdef extern bint is_literal(const Slot* slot, uint64_t imm) noexcept nogil
