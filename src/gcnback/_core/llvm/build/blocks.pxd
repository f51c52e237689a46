"""Adds to the block that is being read."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport pin
from gcnback._core.dag.cfg cimport new_block
from gcnback._core.dag.node cimport Block, Node, Op
from gcnback._core.llvm.build.state cimport Label, Reader


cdef inline Block* add_block(Reader* r, Label* owner) noexcept nogil:
    """Phis name `owner` for the edges that leave the new block."""
    r.owners.push(r.arena, owner)
    return new_block(r.dag)


cdef inline Node* emit(Reader* r, Op op, uint32_t bits, uint32_t arity, Node** args) noexcept nogil:
    return pin(r.dag, r.block, NULL, op, bits, arity, args)
