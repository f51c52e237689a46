"""Float atomics on global memory may fail on fine-grained allocations or flush denormals, PCIe
carries only add, exchange and compare-and-swap, and there is no instruction for nand or for less
than a dword. Unless the IR rules such things out, they become compare-and-swap loops.

This is the work of LLVM's AtomicExpand. An atomic on private memory, which no other lane sees,
becomes a load and a store. Afterwards every atomic has an instruction in target/accesses.table.
"""
from libc.stdint cimport uint32_t

from gcnback._core.dag.atomics cimport (
    after_update, atomic_kind, begin_retry_loop, end_retry_loop, is_trusted_in_memory,
)
from gcnback._core.dag.builder cimport (
    append_arg, binary, constant, erase, extract, icmp, invert, leaf, new_phi, pin, replace, resize,
    select,
)
from gcnback._core.dag.cfg cimport analyze, branch, jump, new_block, split_after
from gcnback._core.dag.node cimport (
    EQ, Access, Atomic, Block, Node, Op, Ordering, arg, derive_from, has_made,
)
from gcnback._core.support.bits cimport ones
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.accesses cimport ACCESS_ROWS, AccessRow
from gcnback._core.target.isa.opcode cimport has_opcode
from gcnback._core.target.processor cimport Feature, Target, has


cdef uint32_t memory_opcode(const Target* target, const AccessRow* row, Space space) noexcept nogil:
    """The opcode for flat or global memory. With no flat addresses, buffers serve both."""
    if not has(target, Feature.FLAT_ADDRESSES):
        return row.buffer
    return row.flat if space == Space.FLAT else row.global_


cdef int expand_atomics(Dag* dag) noexcept nogil:
    cdef uint32_t i
    cdef int count = 0
    cdef bint splits_flat = has(dag.target, Feature.FLAT_SCRATCH_OFFSET)
    if not has_made(dag, Op.ATOMIC) and not has_made(dag, Op.CMPXCHG) and not splits_flat:
        return 0
    for i in range(dag.blocks.size):
        n = dag.blocks[i].body.last
        while n != NULL:  # Going backwards, splitting the block moves each node once.
            previous = n.prev
            if n.op in (Op.ATOMIC, Op.CMPXCHG):
                count += expand(dag, n)
            elif splits_flat and is_wide_flat_atomic(n):
                derive_from(dag, n)
                divert_private(dag, n)
                count += 1
            n = previous
    if count:
        analyze(dag)
    return count


cdef inline bint is_wide_flat_atomic(const Node* n) noexcept nogil:
    if n.op != Op.LOAD and n.op != Op.STORE:
        return False
    return n.access.space == Space.FLAT and n.access.size > 4 and n.access.ordering != 0


cdef bint has_atomic_instruction(const Dag* dag, const Node* n) noexcept nogil:
    if n.access.size < 4:
        return False
    if n.op == Op.CMPXCHG or n.imm in (Atomic.ATOMIC_XCHG, Atomic.ATOMIC_ADD):
        return True
    cdef const AccessRow* row = &ACCESS_ROWS[atomic_kind(<Atomic>n.imm, n.access.size)]
    cdef uint32_t op = memory_opcode(dag.target, row, <Space>n.access.space)
    if n.access.space == Space.LDS:
        op = row.lds
    elif not is_trusted_in_memory(dag, <Atomic>n.imm, &n.access):
        return False
    elif n.imm >= Atomic.ATOMIC_FADD and not has(dag.target, Feature.RETURNING_ATOMIC_FADD):
        op = 0 if n.uses.size else op
    return op != 0 and has_opcode(dag.target, op)


cdef bint expand(Dag* dag, Node* n) noexcept nogil:
    derive_from(dag, n)
    if n.access.space == Space.PRIVATE:
        expand_unshared(dag, n)
        return True
    cdef bint may_be_dropped = n.access.space == Space.FLAT and n.access.size == 8
    may_be_dropped &= has(dag.target, Feature.FLAT_ADDRESSES)
    if may_be_dropped:
        n = divert_private(dag, n)
    if has_atomic_instruction(dag, n):
        return may_be_dropped
    expand_to_loop(dag, n)
    return True


cdef Node* copy_into(Dag* dag, Block* block, const Node* n, Node* address) noexcept nogil:
    cdef Node* operands[3]
    cdef uint32_t i
    for i in range(n.arity):
        operands[i] = arg(n, i) if i else address
    copy = pin(dag, block, NULL, n.op, n.bits, n.arity, operands)
    copy.imm, copy.access = n.imm, n.access
    return copy


cdef Node* divert_private(Dag* dag, Node* n) noexcept nogil:
    """The hardware drops a 64-bit flat atomic on scratch, and before gfx9 a flat load or store
    reaches only one dword of it. Returns the access for other places."""
    address = arg(n, 0)
    after, own, shared = split_after(dag, n), new_block(dag), new_block(dag)
    aperture = leaf(dag, Op.APERTURE, 32, Space.PRIVATE)
    branch(dag, n.block, icmp(dag, EQ, extract(dag, address, 32, 32), aperture), own, shared)
    unshared = copy_into(dag, own, n, extract(dag, address, 0, 32))
    unshared.access.space = Space.PRIVATE
    atomic = copy_into(dag, shared, n, address)
    jump(dag, own, after)
    jump(dag, shared, after)
    if n.op == Op.STORE:
        erase(dag, n)
    else:
        old = new_phi(dag, after, n.bits)
        append_arg(dag, old, unshared)
        append_arg(dag, old, atomic)
        replace(dag, n, old)
    unshared.access.ordering = Ordering.NOT_ATOMIC
    if unshared.op in (Op.ATOMIC, Op.CMPXCHG):
        expand_unshared(dag, unshared)
    return atomic


cdef Node* updated(Dag* dag, const Node* n, Node* old) noexcept nogil:
    """What the operation leaves in memory."""
    operand = arg(n, 1)
    if n.op == Op.CMPXCHG:
        return select(dag, icmp(dag, EQ, old, operand), arg(n, 2), old)
    return after_update(dag, <Atomic>n.imm, old, operand)


cdef Node* load_before(Dag* dag, Node* n, Node* address, Access access) noexcept nogil:
    load = pin(dag, n.block, n, Op.LOAD, 8 * access.size, 1, &address)
    load.access = access
    return load


cdef void expand_unshared(Dag* dag, Node* n) noexcept nogil:
    cdef Node* operands[2]
    access = n.access
    access.ordering = Ordering.NOT_ATOMIC
    old = load_before(dag, n, arg(n, 0), access)
    operands[0], operands[1] = arg(n, 0), updated(dag, n, old)
    pin(dag, n.block, n, Op.STORE, 0, 2, operands).access = access
    replace(dag, n, old)


cdef Node* with_field(Dag* dag, Node* word, Node* field, Node* shift) noexcept nogil:
    mask = binary(dag, Op.SHL, constant(dag, 32, ones(field.bits)), shift)
    rest = binary(dag, Op.AND, word, invert(dag, mask))
    return binary(dag, Op.OR, rest, binary(dag, Op.SHL, resize(dag, Op.ZEXT, 32, field), shift))


cdef void expand_to_loop(Dag* dag, Node* n) noexcept nogil:
    """Less than a dword is a field of the aligned dword around it."""
    cdef Node* operands[3]
    cdef Node* shift = NULL
    address, access = arg(n, 0), n.access
    if access.size < 4:
        byte = binary(dag, Op.AND, address, constant(dag, address.bits, 3))
        back = binary(dag, Op.SUB, constant(dag, address.bits, 0), byte)
        address = binary(dag, Op.PTR_ADD, address, back)
        shift = binary(dag, Op.SHL, extract(dag, byte, 0, 32), constant(dag, 32, 3))
        access.size, access.align_log2 = 4, 2
    guess = load_before(dag, n, address, access)
    guess.access.ordering = Ordering.MONOTONIC
    after, loop = split_after(dag, n), new_block(dag)
    word = begin_retry_loop(dag, n.block, loop, guess)
    old = word if shift == NULL else extract(dag, binary(dag, Op.LSHR, word, shift), 0, n.bits)
    new = updated(dag, n, old)
    operands[0], operands[1] = address, word
    operands[2] = new if shift == NULL else with_field(dag, word, new, shift)
    seen = pin(dag, loop, NULL, Op.CMPXCHG, word.bits, 3, operands)
    seen.access = access
    end_retry_loop(dag, word, guess, seen, after)
    replace(dag, n, old)
