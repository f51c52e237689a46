"""A buffer instruction checks the range of its offset plus its immediate without wrapping round, so
a constant may go in the immediate only if the sum cannot carry out. That is seldom known of a whole
constant. But the part of it that lies within the low zeros of the base carries nowhere:

    load (x << 4) + 68                  b = (x << 4) + 64
    load (x << 4) + 72          =>      load b offset:4
                                        load b offset:8

LLVM folds the whole constant, and so reads 0 where a sum that wraps would have been in range.
"""
from libc.stdint cimport uint64_t

from gcnback._core.dag.builder cimport binary, constant, set_arg
from gcnback._core.dag.known_bits cimport low_zeros
from gcnback._core.dag.node cimport Node, Op, arg, derive_from, has_made
from gcnback._core.dag.resources cimport OFFSET, displacement_of
from gcnback._core.support.bits cimport ones

cdef enum:
    IMMEDIATE_BITS = 12  # Every processor has room for so many.


cdef inline bint is_buffer_access(const Node* n) noexcept nogil:
    return n.op in (Op.BUFFER_LOAD, Op.BUFFER_STORE, Op.BUFFER_ATOMIC)


cdef bint split_offset(Dag* dag, Node* access) noexcept nogil:
    offset = arg(access, OFFSET)
    if offset.op != Op.ADD or arg(offset, 1).op != Op.CONST:
        return False
    base, whole = arg(offset, 0), arg(offset, 1).imm
    cdef uint64_t low = whole & ones(min(low_zeros(base), IMMEDIATE_BITS))
    if low == 0 or displacement_of(offset).base != offset:
        return False
    derive_from(dag, offset)
    shared = binary(dag, Op.ADD, base, constant(dag, 32, whole - low))
    set_arg(dag, access, OFFSET, binary(dag, Op.ADD, shared, constant(dag, 32, low)))
    return True


cdef int share_buffer_offsets(Dag* dag) noexcept nogil:
    cdef int count = 0
    if not (has_made(dag, Op.BUFFER_LOAD) | has_made(dag, Op.BUFFER_STORE)):
        return 0
    for block in dag.blocks:
        for n in block.body:
            if is_buffer_access(n):
                count += split_offset(dag, n)
    return count
