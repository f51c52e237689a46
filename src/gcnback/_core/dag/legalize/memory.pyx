"""An access is cut in two: the widest piece that one instruction can move from its start, and the
rest, which is cut again when its turn comes. An atomic access is never cut.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, erase, extract, pin, replace, resize,
)
from gcnback._core.dag.known_bits cimport learn_bits
from gcnback._core.dag.legality cimport is_scalar_load, widest_piece
from gcnback._core.dag.node cimport SIGN_EXTENDS, Op, arg, inherent_divergence
from gcnback._core.support.bits cimport align_up, trailing_zeros
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Space


cdef Node* advanced(Dag* dag, Node* address, uint32_t distance) noexcept nogil:
    if address.op in (Op.PTR_ADD, Op.ADD) and arg(address, 1).op == Op.CONST:
        total = constant(dag, address.bits, arg(address, 1).imm + distance)
        return binary(dag, address.op, arg(address, 0), total)
    return binary(dag, Op.PTR_ADD, address, constant(dag, address.bits, distance))


cdef Node* piece(Dag* dag, Node* whole, uint32_t start, uint32_t size) noexcept nogil:
    """Pins the access of `size` bytes from `start`; gives what a load reads."""
    cdef Node* args[2]
    cdef uint32_t used = size, bits = align_up(8 * size, 32)
    args[0] = advanced(dag, arg(whole, 0), start)
    if whole.op == Op.STORE:
        args[1] = resize(dag, Op.ANYEXT, 8 * size, stored_from(dag, arg(whole, 1), start, size))
        if size != 2:
            args[1] = convert(dag, Op.ANYEXT, bits, args[1])
        bits = 0
    n = pin(dag, whole.block, whole, whole.op, bits, whole.arity, args)
    n.access = whole.access
    n.access.size = size
    n.access.align_log2 = min(n.access.align_log2, trailing_zeros(start))
    n.access.flags &= ~SIGN_EXTENDS
    n.divergent = inherent_divergence(n)
    if size < 4 and is_scalar_load(n):  # the rest of an aligned dword is there to be read
        n.access.size = 4
    learn_bits(dag, n)
    return extract(dag, n, 0, 8 * used) if bits else n


cdef Node* stored_from(Dag* dag, Node* value, uint32_t start, uint32_t size) noexcept nogil:
    return extract(dag, value, 8 * start, min(8 * size, value.bits - 8 * start))


cdef void expand_access(Dag* dag, Node* n) noexcept nogil:
    cdef uint32_t size = n.access.size, first = widest_piece(dag, n)
    if n.access.space == Space.CONSTANT32:
        unsupported(n.position, "an access through a 32-bit constant pointer")
    if n.access.ordering and first < size and n.access.space != Space.PRIVATE:
        unsupported(n.position, dag.arena.format("an atomic access of %u bytes", size))
    value = piece(dag, n, 0, first)
    if first < size:  # the rest is cut in its turn
        rest = piece(dag, n, first, size - first)
        if n.op == Op.LOAD:
            value = concat(dag, value, rest)
    if n.op == Op.STORE:
        erase(dag, n)
    else:
        extension = Op.SEXT if n.access.flags & SIGN_EXTENDS else Op.ZEXT
        replace(dag, n, resize(dag, extension, n.bits, value))
