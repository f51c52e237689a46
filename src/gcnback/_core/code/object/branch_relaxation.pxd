"""Lays out the blocks of a routine and encodes them."""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.module.symbols cimport SymbolRef
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

cdef enum:
    KERNEL_ALIGNMENT = 256
    PRELOAD_HEADER_DWORDS = 64  # See code/expand/preloads.pxd.

# A literal that is to hold half of an address, or half of the distance to one.
cdef struct Reference:
    uint32_t word
    uint32_t type  # It is one of R_AMDGPU_*.
    SymbolRef symbol
    uint32_t addend

# The code of a routine from this byte on has the location of this position.
cdef struct Mark:
    uint32_t offset
    uint32_t position

cdef struct MachineCode:
    Vec[uint32_t] words
    Vec[Reference] references
    Vec[Mark]* marks  # Unless it is NULL, it gets those of the routine that is assembled.

# What follows the last kernel, because the prefetcher reads on.
cdef struct Padding:
    uint32_t word
    uint32_t alignment  # in bytes, reached with the same word
    uint32_t dwords

# Appends the routine's words. If a branch cannot reach, the routine gains blocks that relay it.
# The literal of each reference becomes its addend: its distance from what s_getpc_b64 gave.
cdef extern void assemble(Routine* routine, MachineCode* code) noexcept nogil
# The size of the instruction there, with its partner if it has one.
cdef extern uint32_t dwords_at(const Target* target, Inst** place) noexcept nogil
cdef extern Padding end_padding(const Target* target) noexcept nogil
cdef extern uint32_t nop_word(const Target* target) noexcept nogil


cdef inline uint32_t code_alignment(const Routine* routine) noexcept nogil:
    cdef uint32_t least = 4 if routine.kernel.is_function else KERNEL_ALIGNMENT
    return max(least, routine.kernel.attributes.code_alignment)
