"""A bound on liveness that takes n log n time however many values are live at once."""
from libc.stdint cimport uint32_t

from gcnback._core.mir.ir cimport Function

# A value is live only in the blocks from `first` to `last`.
cdef struct Range:
    uint32_t first
    uint32_t last
    uint32_t uses
    bint is_remote

# Sets of live values take blocks times values. Where that would dwarf the code, and only because
# more are live than registers can hold, the values that are far between their uses are remote.
# Returns a Range for each value of a function in SSA form, or NULL if none is remote.
cdef extern Range* find_remote_values(Function* function) noexcept nogil
