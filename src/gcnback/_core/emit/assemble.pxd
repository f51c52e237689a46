"""Lays out the blocks of a routine and encodes them."""
from libc.stdint cimport uint32_t

from gcnback._core.emit.program cimport Routine
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Vec

cdef enum:
    CODE_ALIGNMENT = 256

# What follows the last kernel, because the prefetcher reads on.
cdef struct Padding:
    uint32_t word
    uint32_t alignment  # in bytes, reached with the same word
    uint32_t dwords

# Appends the routine's words. If a branch cannot reach, the routine gains blocks that relay it.
cdef int assemble(Routine* routine, Vec[uint32_t]* words) except -1 nogil
cdef Padding end_padding(const Target* target) noexcept nogil
cdef uint32_t nop_word(const Target* target) noexcept nogil
