"""Finds the long live intervals, in n log n time however many values are live at once."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function

# A value is live only in the blocks from `first` to `last`.
cdef struct BlockInterval:
    uint32_t first
    uint32_t last
    uint32_t uses
    bint is_long

# Where the live sets would dwarf the code, and only because more is live than registers can hold,
# the intervals with many blocks for each use are long. Gives one for each value, or NULL if none
# is.
cdef extern BlockInterval* find_long_intervals(Function* function) noexcept nogil
