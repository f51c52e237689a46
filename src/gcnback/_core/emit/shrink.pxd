"""Picks the shortest encoding of each instruction."""
from gcnback._core.emit.editing cimport Tables
from gcnback._core.emit.program cimport Routine
from gcnback._core.isa.inst cimport Inst

# The first of the late passes: shrink, pair_dual_issue, insert_waits, cure_hazards, insert_hints.
cdef int shrink(Routine* routine) except -1 nogil
# Of a VALU instruction, with its operands as they stand.
cdef bint fits_short_form(const Tables* tables, const Inst* inst) noexcept nogil
