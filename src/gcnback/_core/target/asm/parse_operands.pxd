"""Reads the parts of an instruction as llvm-mc spells them: operands, then modifiers."""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.support.arena cimport Arena
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

# A place in one line of assembly.
cdef struct Cursor:
    Arena* arena
    const Target* target
    const char* line
    const char* at
    uint32_t position  # in the IR, for errors

cdef enum WrittenKind:
    REGISTER, INTEGER, REAL

cdef struct Written:
    WrittenKind kind
    uint32_t code  # NO_REG for `off`
    uint32_t dwords  # 0 if the register fits any width
    int64_t integer
    double real
    bint negates
    bint is_absolute
    bint extends
    bint is_high

# Raises `invalid`, quoting the line.
cdef extern void complain(Cursor* c, const char* problem) noexcept nogil
# These skip blanks first, and consume nothing unless they succeed.
cdef extern bint accept(Cursor* c, const char* text) noexcept nogil
cdef extern bint accept_word(Cursor* c, const char* word) noexcept nogil
cdef extern bint accept_register(Cursor* c, Written* out) noexcept nogil
cdef extern bint accept_number(Cursor* c, Written* out) noexcept nogil
cdef extern int accept_operand(Cursor* c, Written* out) noexcept nogil
# The index of the next word among `choices`, which each end in a bar; -1 if it is none of them.
cdef extern int accept_choice(Cursor* c, const char* choices) noexcept nogil
# Whether the whole of `name` is a register.
cdef extern bint named_register(const Target* target, const char* name, Written* out) noexcept nogil
cdef extern bint is_at_end(Cursor* c) noexcept nogil
cdef extern void expect(Cursor* c, const char* text) noexcept nogil
cdef extern void read_number(Cursor* c, int low, int high, int* out) noexcept nogil
# Reads the rest of the line. A DPP or SDWA modifier sets inst.form to the short such form.
cdef extern void read_modifiers(Cursor* c, Inst* inst) noexcept nogil
# Gives the instruction the SDWA form, with its default selections.
cdef extern void make_sdwa(const Target* target, Inst* inst) noexcept nogil


cdef inline bint is_word_character(char character) noexcept nogil:
    return c"a" <= character | 32 <= c"z" or c"0" <= character <= c"9" or character == c"_"
# The cursor reads a copy in lower case, so that capitals are accepted. Errors quote the original.
cdef extern void start_line(Cursor* c, const char* line) noexcept nogil
