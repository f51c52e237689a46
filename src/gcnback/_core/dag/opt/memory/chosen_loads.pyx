"""C++'s `std::min` returns a reference, so a load through a select keeps its operands in memory.

    load (select c, p, q)       becomes     select c, (load p), (load q)

This is the speculation that LLVM's SROA and InstCombine both do. Each pointer must be safe to read:
it lies in a stack object, or the block has just read it. Either way the new load will soon be gone.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.analysis.alias cimport is_plain
from gcnback._core.dag.builder cimport constant, make2, pin, replace, select
from gcnback._core.dag.immediates cimport cast_source
from gcnback._core.dag.node cimport SIGN_EXTENDS, Node, Op, arg, derive_from, has_made
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    DEEPEST_CHOICE = 3
    WINDOW = 24  # An earlier load is sought among so many pinned nodes.

# An address is base + offset.
cdef struct Sum:
    Node* base
    uint64_t offset


cdef int split_chosen_loads(Dag* dag) noexcept nogil:
    cdef int count = 0
    if not has_made(dag, Op.SELECT):
        return 0
    for block in dag.blocks:
        following = block.body.first
        while (n := following) != NULL:
            following = n.next
            if n.op == Op.LOAD and is_plain(n):
                count += split(dag, n)
    return count


cdef inline Sum displaced(Node* address, uint64_t offset) noexcept nogil:
    if address.op == Op.PTR_ADD and arg(address, 1).op == Op.CONST:
        return Sum(arg(address, 0), offset + arg(address, 1).imm)
    return Sum(address, offset)


cdef bint split(Dag* dag, Node* load) noexcept nogil:
    address = displaced(arg(load, 0), 0)
    if address.base.op != Op.SELECT or not is_readable(dag, load, address, 0):
        return False
    derive_from(dag, load)
    replace(dag, load, load_through(dag, load, address))
    return True


cdef bint is_readable(Dag* dag, const Node* load, Sum address, uint32_t depth) noexcept nogil:
    base = address.base
    if base.op != Op.SELECT:
        return lies_in_frame(dag, address, load.access.size) or was_just_read(load, address)
    return (
        depth < DEEPEST_CHOICE
        and is_readable(dag, load, displaced(arg(base, 1), address.offset), depth + 1)
        and is_readable(dag, load, displaced(arg(base, 2), address.offset), depth + 1)
    )


cdef bint lies_in_frame(Dag* dag, Sum address, uint32_t bytes) noexcept nogil:
    if address.base.op == Op.SPACE_CAST and cast_source(address.base) == Space.PRIVATE:
        address = displaced(arg(address.base, 0), address.offset)
    if address.base.op != Op.FRAME:
        return False
    cdef uint64_t size = dag.frame[address.base.imm].size
    return address.offset < size and address.offset + bytes <= size


cdef bint was_just_read(const Node* load, Sum address) noexcept nogil:
    cdef const Node* n = load.prev
    cdef uint32_t _
    for _ in range(WINDOW):
        if n == NULL:
            break
        if n.op == Op.LOAD and is_plain(n) and n.access.size >= load.access.size:
            read = displaced(arg(n, 0), 0)
            if read.base == address.base and read.offset == address.offset:
                return n.access.space == load.access.space
        n = n.prev
    return False


cdef Node* load_through(Dag* dag, Node* load, Sum address) noexcept nogil:
    """Only the pointer that is chosen has the alignment and the promises that the load states."""
    base = address.base
    if base.op == Op.SELECT:
        yes = load_through(dag, load, displaced(arg(base, 1), address.offset))
        no = load_through(dag, load, displaced(arg(base, 2), address.offset))
        return select(dag, arg(base, 0), yes, no)
    offset = constant(dag, base.bits, address.offset)
    pointer = make2(dag, Op.PTR_ADD, base.bits, base, offset, 0, 0)
    copy = pin(dag, load.block, load, Op.LOAD, load.bits, 1, &pointer)
    copy.access = load.access
    copy.access.align_log2 = 0
    copy.access.flags &= SIGN_EXTENDS
    return copy
