"""Picks the shortest encoding of each instruction."""
from gcnback._core.code.function cimport Routine
from gcnback._core.code.operand_view cimport Tables
from gcnback._core.target.isa.inst cimport Inst

# The first of the late passes: shrink, pair_dual_issue, insert_waits, cure_hazards, insert_hints.
cdef extern int shrink(Routine* routine) noexcept nogil
# Of a VALU instruction, with its operands as they stand.
cdef extern bint fits_short_form(const Tables* tables, const Inst* inst) noexcept nogil
