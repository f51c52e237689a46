from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    append_arg, binary, concat, constant, icmp, make2, new_phi, resize, select,
)
from gcnback._core.dag.cfg cimport branch
from gcnback._core.dag.node cimport EQ, GT, INBOUNDS, LT, VOLATILE, Access, Node, Op
from gcnback._core.llvm.build.body.blocks cimport add_block
from gcnback._core.llvm.build.body.memory cimport begin_access, check_writable, load_at, store_at
from gcnback._core.llvm.build.body.scalars cimport cast_space
from gcnback._core.llvm.build.state cimport Builder, Call, Operand
from gcnback._core.llvm.build.types cimport count_parts
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.support.bits cimport bit_length, trailing_zeros
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    STEP_LOG2 = 4  # the widest access that every kind of memory has
    STEP = 16
    LONGEST_UNROLLED = 256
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
    check_writable(b, to.value.type)
    begin_access(b, &job.store, to.value.type, max(to.attributes.alignment, 1U))
    if kind != FILLING:
        begin_access(b, &job.load, source.value.type, max(source.attributes.alignment, 1U))
    if size.op != Op.CONST or kind == MOVING and size.imm > LONGEST_UNROLLED:
        transfer_in_a_loop(b, job, size)
        return
    looped = size.imm // STEP * STEP if size.imm > LONGEST_UNROLLED else 0
    if looped:
        transfer_in_a_loop(b, job, constant(b.dag, size.bits, looped))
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


cdef Node* runs_backwards(Builder* b, const Job* job) noexcept nogil:
    if job.load.space == job.store.space:
        return icmp(b.dag, GT, job.to, job.source)
    to = cast_space(b, job.to, job.store.space, Space.FLAT)
    return icmp(b.dag, GT, to, cast_space(b, job.source, job.load.space, Space.FLAT))


cdef Node* stepped(Builder* b, Node* address, Node* offset) noexcept nogil:
    offset = resize(b.dag, Op.ZEXT, address.bits, offset)
    return make2(b.dag, Op.PTR_ADD, address.bits, address, offset, 0, INBOUNDS)


cdef void transfer_in_a_loop(Builder* b, Job job, Node* size) noexcept nogil:
    """It takes the longest steps that are known to divide the size."""
    cdef uint32_t step_log2 = min(trailing_zeros(~size.known_zero), <uint32_t>STEP_LOG2)
    dag = b.dag
    size = resize(dag, Op.ZEXT, 32 if size.bits <= 32 or job.to.bits == 32 else 64, size)
    zero, step = constant(dag, size.bits, 0), constant(dag, size.bits, 1U << step_log2)
    loop, done = add_block(b, b.label), add_block(b, b.label)
    branch(dag, b.block, icmp(dag, EQ, size, zero), done, loop)
    b.block = loop
    index = new_phi(dag, loop, size.bits)
    following, offset = binary(dag, Op.ADD, index, step), index
    if job.kind == MOVING:
        offset = select(dag, runs_backwards(b, &job), binary(dag, Op.SUB, size, following), index)
    job.to = stepped(b, job.to, offset)
    if job.kind != FILLING:
        job.source = stepped(b, job.source, offset)
    job.load.align_log2 = min(<uint32_t>job.load.align_log2, step_log2)
    job.store.align_log2 = min(<uint32_t>job.store.align_log2, step_log2)
    transfer_range(b, &job, 0, 1U << step_log2)
    branch(dag, loop, icmp(dag, LT, following, size), loop, done)
    append_arg(dag, index, zero)
    append_arg(dag, index, following)
    b.block = done


cdef void lower_transfer(Builder* b, int kind, Call* call, Node** out) noexcept nogil:
    cdef bint is_volatile = operand(call, 3).imm
    transfer(b, <Transfer>kind, &call.operands[0], &call.operands[1], operand(call, 2), is_volatile)
