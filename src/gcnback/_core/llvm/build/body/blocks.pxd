"""Adds to the block that is being built."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport pin
from gcnback._core.dag.cfg cimport new_block
from gcnback._core.dag.node cimport Block, Node, Op
from gcnback._core.llvm.build.state cimport Builder, Label


cdef inline Block* add_block(Builder* b, Label* owner) noexcept nogil:
    """Phis name `owner` for the edges that leave the new block."""
    b.owners.push(b.arena, owner)
    return new_block(b.dag)


cdef inline Node* emit(
    Builder* b, Op op, uint32_t bits, uint32_t arity, Node** args
) noexcept nogil:
    return pin(b.dag, b.block, NULL, op, bits, arity, args)


cdef inline bint is_reachable(Builder* b, const Label* label) noexcept nogil:
    return label.block.index < b.dag.blocks.size and b.dag.blocks[label.block.index] == label.block
