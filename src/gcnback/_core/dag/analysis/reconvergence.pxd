"""Works out where lanes wait while the wave runs other blocks.

The wave visits blocks in their order. At a divergent branch it runs the next block and parks the
other lanes at their successor. At the end of a block it goes to the earliest of that block's
successor and the blocks where lanes may be waiting, and parks its lanes if it cannot follow them.
Where nothing is ever parked, branches stay scalar and phis may stay uniform.
"""
from gcnback._core.dag.node cimport Block, Dag

# A list in block order. Lists share their tails, so that handing one on costs nothing.
cdef struct Waiting:
    Block* block
    Waiting* rest

cdef struct Sweep:
    Dag* dag
    Waiting** on_entry  # There is one list for each block.
    Waiting** exits  # For each loop, these are the exits that leave no loop around it.
    bint found_divergent_loop

cdef extern Sweep* begin_sweep(Dag* dag) noexcept nogil
# Call it for each block in order. It sets `resume` and `masked_branch` of this block, `parked` of
# later ones, and `divergent` of loops; the flags are never cleared.
cdef extern void sweep_block(Sweep* sweep, Block* block) noexcept nogil
