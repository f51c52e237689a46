"""Picks registers for a result."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Instr, Value
from gcnback._core.mir.regalloc.assign.state cimport Assigner

cdef enum:
    NONE = -1

# How choosy a search for registers is.
cdef enum Care:
    ANY_FREE, UNRESERVED

# Returns the first of the registers. The moves that free them are left in Assigner.moves. If
# `reuses_dying`, the uses that die at `instr` are no longer live.
cdef extern int choose(
    Assigner* assigner, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil
# Does the same for the preassigned registers alone, or returns NONE.
cdef extern int claim_preassigned(
    Assigner* assigner, Instr* instr, Value* value, bint reuses_dying
) noexcept nogil
# Finds for a copy a place where some of its dwords are already, or NONE.
cdef extern int choose_over_parts(Assigner* assigner, Instr* copy, Value* value) noexcept nogil
cdef extern bint suits(
    Assigner* assigner, Instr* instr, Value* value, uint32_t reg, Care care
) noexcept nogil
