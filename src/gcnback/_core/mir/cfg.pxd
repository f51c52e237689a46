"""The dominator tree and the loop forest of the linear CFG."""
from gcnback._core.mir.ir cimport Function, MBlock

# A loop is all the blocks from its header to its last, since loops are contiguous.
cdef struct MLoop:
    MLoop* parent
    MBlock* header
    MBlock* last

# Gives each block's immediate dominator, by index. The entry has NULL.
cdef extern MBlock** find_linear_dominators(Function* function) noexcept nogil
# Gives each block's innermost loop, by index, or NULL if it is in none.
cdef extern MLoop** find_linear_loops(Function* function) noexcept nogil
