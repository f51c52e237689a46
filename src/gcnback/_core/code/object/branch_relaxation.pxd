"""Lays out the blocks of a routine and encodes them."""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.processor cimport Target

# A literal that is to hold half of the distance to a symbol. Places are indices of words.
cdef struct Reference:
    uint32_t word
    uint32_t origin  # what s_getpc_b64 gave
    uint32_t symbol
    bint is_high

cdef struct MachineCode:
    Vec[uint32_t] words
    Vec[Reference] references

# What follows the last kernel, because the prefetcher reads on.
cdef struct Padding:
    uint32_t word
    uint32_t alignment  # in bytes, reached with the same word
    uint32_t dwords

# Appends the routine's words. If a branch cannot reach, the routine gains blocks that relay it.
# The literal of each reference becomes its distance from the origin: the addend of a relocation.
cdef extern void assemble(Routine* routine, MachineCode* code) noexcept nogil
cdef extern Padding end_padding(const Target* target) noexcept nogil
cdef extern uint32_t nop_word(const Target* target) noexcept nogil


cdef inline uint32_t code_alignment(const Routine* routine) noexcept nogil:
    return 4 if routine.kernel.is_function else 256
