"""Builds SSA form for many variables at once, in one walk of the dominator tree.

Declare the variables and the blocks that write them, call `place_phis`, and then read and write
them in each block that `next_block` gives. Some of the phis may be dead or trivial.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node
from gcnback._core.support.arena cimport Vec

cdef struct Variable:
    uint32_t bits
    Vec[Block*] writers
    Node* value  # NULL before the first write

cdef struct Binding:
    uint32_t variable
    Node* value

cdef struct BlockState:
    Vec[Block*] frontier
    Vec[Binding] phis
    uint32_t has_phi_for  # one more than the latest such variable
    uint32_t history_size  # at the block's end

cdef struct Ssa:
    Dag* dag
    Vec[Variable] variables
    Vec[Binding] history  # the values that writes have hidden
    BlockState* states  # by index
    Block** preorder
    uint32_t visited
    uint32_t phi_count

# The CFG must be analyzed, and stay as it is.
cdef extern Ssa* new_ssa(Dag* dag) noexcept nogil
# Variables are numbered in order, from 0.
cdef extern uint32_t new_variable(Ssa* ssa, uint32_t bits) noexcept nogil
cdef extern void declare_write(Ssa* ssa, uint32_t variable, Block* block) noexcept nogil
cdef extern void place_phis(Ssa* ssa) noexcept nogil
# NULL after the last, when all phis are complete.
cdef extern Block* next_block(Ssa* ssa) noexcept nogil
cdef extern Node* read(Ssa* ssa, uint32_t variable) noexcept nogil
cdef extern void write(Ssa* ssa, uint32_t variable, Node* value) noexcept nogil
