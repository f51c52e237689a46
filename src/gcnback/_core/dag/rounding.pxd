"""Builds the float operations whose rounding takes more than one pure node.

A function appends its pinned nodes to `block`, which is the block that is being built.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Block, Dag, Node, Op
from gcnback._core.target.isa.mode cimport Rounding

# These two number the directions as llvm.get.rounding does.
cdef extern Node* get_rounding(Dag* dag, Block* block) noexcept nogil
cdef extern void set_rounding(Dag* dag, Block* block, Node* direction) noexcept nogil
# Writes a field of a hardware register, which is named as in target/isa/mode.pxd.
cdef extern void write_mode(Dag* dag, Block* block, uint32_t field, Node* value) noexcept nogil
# A copy that no rewrite sees through, and that keeps its place among the changes of mode.
cdef extern Node* fenced(Dag* dag, Block* block, Node* value) noexcept nogil
# As `make`, for a program that changes the mode: the result is rounded as the mode then says.
cdef extern Node* make_in_mode(
    Dag* dag, Block* block, Op op, uint32_t bits, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil
# An fptrunc or a to_bfloat that rounds in this direction, whatever the mode.
cdef extern Node* narrow_toward(
    Dag* dag, Block* block, Op op, uint32_t bits, Node* x, Rounding direction
) noexcept nogil
# `single` is the fma of three widened bfloats. The result rounds to a bfloat as the exact
# sum would.
cdef extern Node* off_false_tie(Dag* dag, Node* single, Node** args) noexcept nogil


cdef inline bint always_flushes(const Dag* dag) noexcept nogil:
    """Whether 32-bit denormals count as zero throughout. A change of mode may be one of that."""
    return dag.kernel.attributes.flushes_f32 and not dag.program.changes_float_mode
