"""Builds SSA form for many variables at once, in one walk of the dominator tree.

Make some variables, declare their reads and writes in program order, and call `plan_phis`. After
the last such group call `place_phis`, and then read and write the variables in each block that
`next_block` gives. Some of the phis may be dead or trivial.
"""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node
from gcnback._core.support.arena cimport Vec

cdef struct Variable:
    uint32_t bits
    bint crosses_blocks  # Some block reads it before writing it.
    Vec[Block*] writers
    Node* value  # It is NULL before the first write.

cdef struct Binding:
    uint32_t variable
    Node* value

cdef struct PlannedPhi:
    uint32_t variable
    Block* join

cdef struct BlockState:
    Vec[Block*] frontier
    Vec[Binding] phis
    uint32_t search  # This is the latest to plan a phi here.
    uint32_t history_size  # This is as it was at the block's end.

cdef struct Ssa:
    Dag* dag
    Vec[Variable] variables
    uint32_t planned_variables
    Vec[PlannedPhi] plan
    uint32_t search
    bint has_frontiers
    int64_t operands_left  # So many more operands of phis are allowed.
    int64_t fuel  # So many more entries of frontiers may be made or visited.
    Vec[Binding] history  # Writes have hidden these values.
    BlockState* states  # There is one for each block.
    Block** preorder
    uint32_t visited

# The CFG must be analyzed, and stay as it is.
cdef extern Ssa* new_ssa(Dag* dag) noexcept nogil
# Variables are numbered in order, from 0.
cdef extern uint32_t new_variable(Ssa* ssa, uint32_t bits) noexcept nogil
cdef extern void declare_read(Ssa* ssa, uint32_t variable, Block* block) noexcept nogil
cdef extern void declare_write(Ssa* ssa, uint32_t variable, Block* block) noexcept nogil
# If the variables made since the last call would exceed the budget, drops them and returns False.
cdef extern bint plan_phis(Ssa* ssa) noexcept nogil
cdef extern void place_phis(Ssa* ssa) noexcept nogil
# Returns NULL after the last, when all phis are complete.
cdef extern Block* next_block(Ssa* ssa) noexcept nogil
cdef extern Node* read(Ssa* ssa, uint32_t variable) noexcept nogil
cdef extern void write(Ssa* ssa, uint32_t variable, Node* value) noexcept nogil
