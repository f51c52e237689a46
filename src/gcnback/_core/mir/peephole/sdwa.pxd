"""Has an instruction read a byte or a half of a register itself, by SDWA."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr, Operand
from gcnback._core.target.processor cimport Target

# SDWA's selectors. The bytes are 0 to 3.
cdef enum:
    WORD_0 = 4
    WORD_1 = 5
    DWORD = 6

cdef struct SubDword:
    Operand source
    uint32_t selector
    bint is_signed

# Returns how many uses it changed. No other operand can be folded into the instruction afterwards.
cdef extern int read_fields(const Target* target, Instr* instr) noexcept nogil
# Whether the use is a field of another VGPR, which an instruction of the same block extends.
cdef extern bint find_field(const Instr* user, const Operand* use, SubDword* field) noexcept nogil
# Has the use read `source`, and removes its old definition if nothing else needs that.
cdef extern void bypass(Instr* instr, uint32_t index, Operand source) noexcept nogil
