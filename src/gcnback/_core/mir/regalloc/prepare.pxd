"""Puts MIR in the form that spilling and assignment count on.

- A phi has several predecessors and is used.
- A tied use is a whole value of the result's bank, or undefined. So is a precoloured use.
- A use of part of a tuple is aligned, unless a copy makes it.
- Once a tuple is only read piecemeal a p_parallel_copy splits it, and each piece dies alone.
- A terminator that scalar edge code must precede reads nothing.
"""
from gcnback._core.mir.ir cimport Function

# Returns whether values may have to make way for a call or inline assembly. Clears has_live_sets
# and is_scanned where they no longer hold.
cdef extern int prepare(Function* function) noexcept nogil
# Makes only the splits, so that the scheduler's demand counts no dead part of a tuple.
cdef extern void split_tuples(Function* function) noexcept nogil
