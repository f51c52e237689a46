"""Copies a run of blocks: a loop, or a whole function.

Pure nodes belong to no block, so the region's own are those that depend on its pinned ones.
"""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.analysis.sequence cimport Sequencer
from gcnback._core.dag.node cimport Block, Dag, Node
from gcnback._core.support.arena cimport Vec

cdef struct Note:
    uint32_t scan  # The rest holds only if this is the latest.
    bint inside
    Node* image

cdef struct Visit:
    Node* node
    uint32_t next_operand

cdef struct Region:
    Dag* dag  # Copies are made here.
    Block** blocks  # This may be an old copy of dag.blocks, which the arena keeps.
    uint32_t block_count
    Vec[Node*] steps  # These are all its nodes but the phis, operands first.
    Vec[Block*] copies  # There is one for each of `blocks`.
    Node** parameters  # A function's parameters stand for these.
    uint32_t first_frame  # Its frame objects start here in the caller's frame.
    uint32_t call_position  # Its copy replaces the call that stands here.
    uint32_t latest_original  # Neighbours share the position of a copy, as they do this one.
    uint32_t latest_copy
    bint is_foreign  # It is another function, so nothing is outside it.
    const Dag* source
    bint is_repeated  # The copy of a function may run more than once, since it is in a loop.
    int64_t fuel  # It keeps a pass linear, although regions may share what they compute from.
    Sequencer sequencer  # A pass that numbers its copies must `renumber` at its end.
    uint32_t first_sequence  # The steps have these numbers.
    uint32_t last_sequence
    uint32_t copy_sequence  # The copy in hand is numbered from here, unless this is 0.
    uint32_t old_instance  # The latest access that was copied had its alias scopes renamed so.
    uint32_t new_instance
    uint32_t scan
    Vec[Note] notes  # They are indexed by node id.
    Vec[Visit] stack
    Vec[Node*] operands

# One serves all the regions of a pass, each in its turn.
cdef extern Region* new_region(Dag* dag) noexcept nogil
# Finds the steps of `count` blocks of `source`, from index `first`. Each starts as its own image.
cdef extern void scan(Region* region, Dag* source, uint32_t first, uint32_t count) noexcept nogil
# Makes a pure step anew on the images of its operands; that is its image from now on.
cdef extern void remake_step(Region* region, Node* n) noexcept nogil
# Numbers the next copy to stand in front of `anchor`. Otherwise it keeps the original's numbers.
cdef extern void number_copy(Region* region, uint32_t anchor) noexcept nogil
# The caller has set the images of the first block's phis. That block's nodes go at the end of
# `start`. A copy gets no terminator where the original returns or goes back to the first block.
cdef extern void copy_region(Region* region, Block* start) noexcept nogil


cdef inline bint is_inside(Region* region, const Node* n) noexcept nogil:
    if n.id >= region.notes.size:
        return False
    return region.notes[n.id].scan == region.scan and region.notes[n.id].inside


cdef inline Node* image(Region* region, Node* n) noexcept nogil:
    return region.notes[n.id].image if is_inside(region, n) else n


cdef inline void set_image(Region* region, const Node* n, Node* value) noexcept nogil:
    region.notes[n.id].image = value


cdef inline Block* copy_of(Region* region, const Block* block) noexcept nogil:
    return region.copies[block.index - region.blocks[0].index]


cdef inline void inherit_bits(Node* n, const Node* original) noexcept nogil:
    """The new node must take only values that the original takes."""
    n.known_zero, n.known_one = original.known_zero, original.known_one
    n.sign_bits = original.sign_bits
