from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    append_arg, binary, concat, constant, convert, extract, icmp, new_phi, resize, select,
)
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.known_bits cimport active_bits, largest, low_zeros
from gcnback._core.dag.node cimport EQ, GT, NE, VOLATILE, Access, Block, Node, Op
from gcnback._core.llvm.build.body.blocks cimport add_block
from gcnback._core.llvm.build.body.memory cimport (
    begin_access, fat_offset, load_at, step_pointer, store_at, store_whole,
)
from gcnback._core.llvm.build.body.scalars cimport cast_space
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Operand
from gcnback._core.llvm.build.types cimport count_parts, lay_out
from gcnback._core.llvm.intrinsics.signatures cimport operand, require_fit
from gcnback._core.support.bits cimport bit_length, is_power_of_two, ones, trailing_zeros
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    STEP_LOG2 = 4  # the widest access that every kind of memory has
    STRIDE_LOG2 = 6  # A loop has so much in flight at once.
    STRIDE = 64
    LONGEST_UNROLLED = 256
    BUFFER_BASE_BITS = 48
    MOST_PIECES = 19  # fifteen steps, and 8, 4, 2 and 1 bytes

cdef struct Job:
    Transfer kind
    Node* to
    Node* source
    Access store
    Access load


cdef void transfer(
    Builder* b, Transfer kind, const Operand* to, const Operand* source, Node* size,
    bint is_volatile,
) noexcept nogil:
    cdef Access access = Access(0, 0, 0, 0, 0, VOLATILE if is_volatile else 0, 0)
    cdef Job job = Job(kind, to.value.parts[0], source.value.parts[0], access, access)
    cdef uint64_t looped
    count_parts(b, MOST_PIECES)
    begin_access(b, &job.store, to.value.type, max(to.attributes.alignment, 1U))
    if kind != FILLING:
        begin_access(b, &job.load, source.value.type, max(source.attributes.alignment, 1U))
    if size.op != Op.CONST or kind == MOVING and size.imm > LONGEST_UNROLLED:
        transfer_any_size(b, &job, size)
        return
    looped = size.imm // STRIDE * STRIDE if size.imm > LONGEST_UNROLLED else 0
    if looped:
        transfer_any_size(b, &job, constant(b.dag, size.bits, looped))
    transfer_range(b, &job, looped, size.imm)


cdef Node* fetch(Builder* b, const Job* job, uint64_t offset, uint32_t bytes) noexcept nogil:
    if job.kind != FILLING:
        return load_at(b, job.source, offset, bytes, job.load)
    pattern = job.source
    while pattern.bits < 8 * bytes:
        pattern = concat(b.dag, pattern, pattern)
    return pattern


cdef void transfer_range(Builder* b, const Job* job, uint64_t start, uint64_t end) noexcept nogil:
    """All loads come first, so the two ranges may overlap."""
    cdef Node* pieces[MOST_PIECES]
    cdef uint32_t count = 0, i, bytes
    cdef uint64_t offset = start
    while offset < end:
        bytes = 1U << min(bit_length(end - offset) - 1, <uint32_t>STEP_LOG2)
        pieces[count] = fetch(b, job, offset, bytes)
        count, offset = count + 1, offset + bytes
    for i in range(count):
        store_at(b, job.to, start, pieces[i], job.store)
        start += pieces[i].bits // 8


cdef Node* fat_position(Builder* b, Node* pointer) noexcept nogil:
    """Gives its address, since two descriptors may describe the same memory."""
    base = convert(b.dag, Op.ZEXT, 64, extract(b.dag, pointer, 32, BUFFER_BASE_BITS))
    return binary(b.dag, Op.ADD, base, convert(b.dag, Op.ZEXT, 64, fat_offset(b, pointer)))


cdef Node* runs_backwards(Builder* b, const Job* job) noexcept nogil:
    if Space.BUFFER_FAT in (job.load.space, job.store.space):
        if job.load.space != job.store.space:
            unsupported(b.dag.position, "this memmove between a buffer and other memory")
        to = fat_position(b, job.to)
        return icmp(b.dag, GT, to, fat_position(b, job.source))
    if job.load.space == job.store.space:
        return icmp(b.dag, GT, job.to, job.source)
    to = cast_space(b, job.to, job.store.space, Space.FLAT)
    return icmp(b.dag, GT, to, cast_space(b, job.source, job.load.space, Space.FLAT))


cdef void transfer_at(Builder* b, Job job, Node* offset, uint32_t bytes) noexcept nogil:
    job.to = step_pointer(b, job.to, offset)
    if job.kind != FILLING:
        job.source = step_pointer(b, job.source, offset)
    job.load.align_log2 = min(<uint32_t>job.load.align_log2, low_zeros(offset))
    job.store.align_log2 = min(<uint32_t>job.store.align_log2, low_zeros(offset))
    transfer_range(b, &job, 0, bytes)


cdef inline Node* masked(Builder* b, Node* size, uint64_t mask) noexcept nogil:
    return binary(b.dag, Op.AND, size, constant(b.dag, size.bits, mask))


cdef Block* begin_unless_zero(Builder* b, Node* count) noexcept nogil:
    """Goes on in a block that is skipped if the count is zero. Gives the block after it."""
    body, done = add_block(b, b.label), add_block(b, b.label)
    branch(b.dag, b.block, icmp(b.dag, EQ, count, constant(b.dag, count.bits, 0)), done, body)
    b.block = body
    return done


cdef void transfer_strides(Builder* b, const Job* job, Node* size, Node* backwards) noexcept nogil:
    """A loop takes as many whole strides as the size has, from the start or else from the end."""
    dag = b.dag
    strides = binary(dag, Op.LSHR, size, constant(dag, 32, STRIDE_LOG2))
    done = begin_unless_zero(b, strides)
    index = new_phi(dag, b.block, size.bits)
    following = binary(dag, Op.ADD, index, constant(dag, size.bits, 1))
    shift = constant(dag, 32, STRIDE_LOG2)
    from_end = binary(dag, Op.SUB, size, binary(dag, Op.SHL, following, shift))
    offset = select(dag, backwards, from_end, binary(dag, Op.SHL, index, shift))
    transfer_at(b, job[0], offset, STRIDE)
    branch(dag, b.block, icmp(dag, NE, following, strides), b.block, done)
    append_arg(dag, index, constant(dag, size.bits, 0))
    append_arg(dag, index, following)
    b.block = done


cdef void transfer_any_size(Builder* b, const Job* job, Node* size) noexcept nogil:
    """After the loop, each low bit of the size that is set stands for one more piece."""
    cdef uint32_t bit, bytes
    size = resize(b.dag, Op.ZEXT, 32 if active_bits(size) <= 32 or job.to.bits == 32 else 64, size)
    backwards = runs_backwards(b, job) if job.kind == MOVING else constant(b.dag, 1, 0)
    if largest(size) >= STRIDE:
        transfer_strides(b, job, size, backwards)
    for bit in reversed(range(STRIDE_LOG2)):
        bytes = 1U << bit
        if largest(size) & bytes:
            done = begin_unless_zero(b, masked(b, extract(b.dag, size, 0, 32), bytes))
            rest = masked(b, size, bytes - 1)
            offset = select(b.dag, backwards, rest, masked(b, size, ~ones(bit + 1)))
            transfer_at(b, job[0], offset, bytes)
            jump(b.dag, b.block, done)
            b.block = done


cdef void lower_transfer(Builder* b, int kind, Call* call, Node** out) noexcept nogil:
    """Up to LLVM 6, one alignment for both pointers stood before the last operand."""
    is_volatile = operand(call, call.arity - 1)
    require_fit(b, call, is_volatile.bits == 1)
    to, source = &call.operands[0], &call.operands[1]
    if call.arity == 5:
        to.attributes.alignment = source.attributes.alignment = max(operand(call, 3).imm, 1)
        require_fit(b, call, is_power_of_two(to.attributes.alignment))
    transfer(b, <Transfer>kind, to, source, operand(call, 2), is_volatile.imm)


cdef void fill_with_pattern(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    """The third operand counts copies of the pattern."""
    cdef Access access = Access(0, 0, 0, 0, 0, VOLATILE if operand(call, 3).imm else 0, 0)
    dag, to, pattern, count = b.dag, &call.operands[0], call.operands[1].value, operand(call, 2)
    require_fit(b, call, pattern.type.kind < Kind.FUNCTION)
    lay_out(b, pattern.type)
    begin_access(b, &access, to.value.type, max(to.attributes.alignment, 1U))
    access.align_log2 = min(<uint32_t>access.align_log2, trailing_zeros(pattern.type.size))
    loop, done = add_block(b, b.label), add_block(b, b.label)
    zero, one = constant(dag, count.bits, 0), constant(dag, count.bits, 1)
    branch(dag, b.block, icmp(dag, EQ, count, zero), done, loop)
    b.block = loop
    left, address = new_phi(dag, loop, count.bits), new_phi(dag, loop, to.value.type.bits)
    store_whole(b, address, access, pattern)
    branch(dag, loop, icmp(dag, EQ, left, one), done, loop)
    append_arg(dag, left, count)
    append_arg(dag, left, binary(dag, Op.SUB, left, one))
    append_arg(dag, address, to.value.parts[0])
    append_arg(dag, address, step_pointer(b, address, constant(dag, 32, pattern.type.size)))
    b.block = done
