"""Cuts a function into short stretches, and finds the values that idle in the crowded ones."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function, Instr
from gcnback._core.mir.schedule.pressure cimport BankDwords
from gcnback._core.support.arena cimport Vec

# It is a run of instructions in one block.
cdef struct Stretch:
    Instr* first
    BankDwords demand
    BankDwords crowded_before  # So many earlier stretches are over the limit of each bank.

cdef struct Lifetime:
    Vec[uint32_t] idle_in  # the crowded stretches that it lives through unread, last first
    uint32_t end  # It is live in no later stretch.

cdef struct Stretches:
    Vec[Stretch] all
    Lifetime* lifetimes  # by value

# Needs liveness. Leaves the index of each instruction's stretch in its `mark.rank`.
cdef extern Stretches* find_stretches(Function* function, BankDwords limits) noexcept nogil
