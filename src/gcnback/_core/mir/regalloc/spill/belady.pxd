"""Chooses which values of one bank wait in memory, and adds their spills and reloads."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Bank, Function

# Needs liveness, and brings it up to date. Every phi operand of the bank is a whole value
# and no other phi of its block. Slots count from `first_slot`, and the result is the number of
# dwords that they take. But first they fill the last `free_agprs`.
cdef extern int spill_by_next_use(
    Function* function, Bank bank, uint32_t limit, uint32_t first_slot, uint32_t free_agprs
) noexcept nogil
