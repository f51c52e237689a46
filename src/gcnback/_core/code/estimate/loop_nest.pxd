"""Finds the loops in the bytes of one function, whichever compiler made them."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

# One instruction, or one VOPD pair.
cdef struct DecodedInst:
    Inst insts[2]
    uint32_t index  # in its function
    uint32_t offset  # in bytes

cdef struct CodeLoop:
    CodeLoop* parent
    uint32_t depth  # It is 1 for an outermost loop.
    # The header comes first, and the rest in an order that an iteration could take. The
    # instructions of inner loops are left out.
    Vec[DecodedInst*] body

# Gives the loops with outer ones first. It refuses code that can reach an unknown instruction.
cdef extern void find_code_loops(
    Arena* arena, const Target* target, const uint32_t* words, uint32_t count, Vec[CodeLoop*]* loops
) noexcept nogil
