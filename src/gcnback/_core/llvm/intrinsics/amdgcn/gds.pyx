from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.atomics cimport atomic_kind
from gcnback._core.dag.builder cimport binary, constant, convert, extract, undef
from gcnback._core.dag.immediates cimport gds_fields, instruction_fields
from gcnback._core.dag.node cimport Access, Atomic, Node, NodePointer, Op, Ordering
from gcnback._core.llvm.build.attributes cimport stated_number
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.memory cimport offset_by
from gcnback._core.llvm.build.body.scalars cimport gather
from gcnback._core.llvm.build.state cimport Builder, Call, shown
from gcnback._core.llvm.build.vocabulary cimport Key
from gcnback._core.llvm.intrinsics.amdgcn.one_instruction cimport require
from gcnback._core.llvm.intrinsics.signatures cimport operand, operand_field, require_fit
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport ShaderStage, Space
from gcnback._core.target.accesses cimport (
    ACCESS_ROWS, CMPST_32, CMPST_64, CMPXCHG_32, CMPXCHG_64, load_kind, store_kind,
)
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode, op_info
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    COUNTER_BITS = 0x3F  # of the index operand of an ordered count
    DWORD_COUNT_SHIFT = 24
    WIDEST_PIECE = 8
    RESOURCE_AT = 16  # This is a field of m0.
    EXPORT_READY = 2  # for s_wait_event on gfx12; gfx11 waits for it unless bit 0 is set


# Accesses. They are the instructions for LDS with one more bit, and no pass looks into them.

cdef void fence_for(Builder* b, Access access, Ordering ordering) noexcept nogil:
    if access.ordering == ordering or access.ordering >= Ordering.ACQ_REL:
        fence = emit(b, Op.FENCE, 0, 0, NULL)
        fence.access.scope, fence.access.ordering = access.scope, ordering


cdef Node* access_gds(
    Builder* b, uint32_t op, uint32_t bits, Node** args, Access access
) noexcept nogil:
    if not has_opcode(b.dag.target, Opcode.DS_ORDERED_COUNT):
        unsupported(
            b.dag.position, b.arena.format("%s has no global data share", b.dag.target.name)
        )
    stated = stated_number(b, b.function, Key.AMDGPU_GDS_SIZE, 0)
    b.module.gds_bytes = max(b.module.gds_bytes, <uint32_t>stated)
    fence_for(b, access, Ordering.RELEASE)
    n = emit(b, Op.MACHINE_ACCESS, bits, op_info(op).use_count, args)
    n.imm = gds_fields(op, 0)
    fence_for(b, access, Ordering.ACQUIRE)
    return n


cdef uint32_t piece_bytes(uint64_t offset, uint32_t bytes, Access access) noexcept nogil:
    """All pieces are alike, and aligned."""
    return 1U << min(trailing_zeros(offset | bytes | WIDEST_PIECE), <uint32_t>access.align_log2)


cdef Node* load_gds(
    Builder* b, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil:
    cdef uint32_t size = piece_bytes(offset, bytes, access), i
    cdef Node** pieces = b.arena.make[NodePointer](bytes // size)
    for i in range(bytes // size):
        place = offset_by(b, address, offset + i * size, 0)
        load = access_gds(b, ACCESS_ROWS[load_kind(size)].lds, max(8 * size, 32U), &place, access)
        pieces[i] = extract(b.dag, load, 0, 8 * size)
    return gather(b, pieces, 0, 8 * bytes)


cdef void store_gds(
    Builder* b, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil:
    cdef uint32_t size = piece_bytes(offset, value.bits // 8, access), i
    cdef Node* args[2]
    row = &ACCESS_ROWS[store_kind(size)]
    for i in range(value.bits // 8 // size):
        args[0] = offset_by(b, address, offset + i * size, 0)
        piece = extract(b.dag, value, 8 * size * i, 8 * size)
        args[1] = convert(b.dag, Op.ANYEXT, max(8 * size, 32U), piece)
        access_gds(b, row.lds_silent, 0, args, access)


cdef Node* update_gds(
    Builder* b, Node* address, int atomic, Node* data, Access access
) noexcept nogil:
    cdef Node* args[2]
    cdef uint32_t op = ACCESS_ROWS[atomic_kind(<Atomic>atomic, access.size)].lds
    if not op or not has_opcode(b.dag.target, op):
        return NULL
    args[0], args[1] = address, data
    return access_gds(b, op, data.bits, args, access)


cdef Node* exchange_gds(
    Builder* b, Node* address, Node* expected, Node* new, Access access
) noexcept nogil:
    cdef Node* args[3]
    cdef uint32_t kind = CMPXCHG_64 if new.bits == 64 else CMPXCHG_32
    args[0], args[1], args[2] = address, new, expected
    if has_opcode(b.dag.target, Opcode.DS_CMPST_B32):
        kind, args[1], args[2] = CMPST_64 if new.bits == 64 else CMPST_32, expected, new
    return access_gds(b, ACCESS_ROWS[kind].lds, new.bits, args, access)


# Counters

cdef int ordering_stage(Builder* b) noexcept nogil:
    """Before gfx11, each stage has an order of its own."""
    cdef ShaderStage stage = (
        b.dag.kernel.shader.stage if b.dag.kernel != NULL else ShaderStage.NO_STAGE
    )
    if stage == ShaderStage.PIXEL:
        return 1
    if stage == ShaderStage.VERTEX or stage == ShaderStage.GEOMETRY:
        return 2 if stage == ShaderStage.VERTEX else 3
    if stage != ShaderStage.COMPUTE and stage != ShaderStage.NO_STAGE:
        invalid(b.dag.position, "the waves of this stage have no order to count in")
    return 0


cdef void count_in_order(Builder* b, int swaps, Call* call, Node** out) noexcept nogil:
    """Its operands are m0, the value, three that mean nothing here, the index and two flags."""
    cdef uint32_t index = operand(call, 5).imm, dwords = index >> DWORD_COUNT_SHIFT
    cdef uint32_t releases = operand(call, 6).imm, is_done = operand(call, 7).imm
    cdef uint32_t controls = releases | is_done << 1 | swaps << 4
    cdef Node* args[2]
    cdef bint counts_dwords = has(b.dag.target, Feature.ORDERED_COUNT_DWORDS)
    if index & ~COUNTER_BITS != dwords << DWORD_COUNT_SHIFT or not (
        1 <= dwords <= 4 if counts_dwords else dwords == 0
    ):
        invalid(call.operands[5].position, "this is no index of an ordered counter")
    if is_done and not releases:
        invalid(call.operands[7].position, "a wave that is done with a counter must release it")
    if counts_dwords:
        controls |= (dwords - 1) << 6
    if has(b.dag.target, Feature.ORDERED_COUNT_STAGES):
        controls |= ordering_stage(b) << 2
    args[0], args[1] = operand(call, 1), operand(call, 0)
    out[0] = emit(b, Op.MACHINE_ACCESS, 32, 2, args)
    offset = (index & COUNTER_BITS) << 2 | controls << 8
    out[0].imm = gds_fields(Opcode.DS_ORDERED_COUNT, offset)


cdef void count_lanes(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """The address goes in m0."""
    pointer = call.operands[0].value
    require_fit(b, call, pointer.type.space in (Space.LDS, Space.REGION))
    require(b, op, call)
    out[0] = emit(b, Op.MACHINE_ACCESS, 32, 1, pointer.parts)
    out[0].imm = instruction_fields(op, 0, False)
    if pointer.type.space == Space.REGION:
        require(b, Opcode.DS_ORDERED_COUNT, call)
        out[0].imm = gds_fields(op, 0)


cdef void count_primitives(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """The constant picks one of the registers of transform feedback."""
    cdef Node* args[2]
    require(b, op, call)
    args[0], args[1] = constant(b.dag, 32, 0), operand(call, 0)
    old = emit(b, Op.MACHINE_ACCESS, 64, 2, args)
    old.imm = gds_fields(op, operand_field(call, 1, 16))
    out[0] = extract(b.dag, old, 0, call.result.bits)


cdef void add_in_order(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    cdef Node* args[3]
    require(b, op, call)
    args[0], args[1], args[2] = operand(call, 0), undef(b.dag, 64), operand(call, 1)
    out[0] = emit(b, Op.MACHINE_ACCESS, 64, 3, args)
    out[0].imm = instruction_fields(op, 0, False)


cdef void synchronize_waves(Builder* b, int op, Call* call, Node** out) noexcept nogil:
    """The last operand picks the resource. The hardware adds the offset to a field of m0."""
    cdef Node* args[2]
    cdef uint32_t last = call.arity - 1, offset = 0
    require(b, op, call)
    args[0] = operand(call, 0)
    args[last] = operand(call, last)
    if args[last].op == Op.CONST:
        args[last], offset = constant(b.dag, 32, 0), operand_field(call, last, 16)
    args[last] = binary(b.dag, Op.SHL, args[last], constant(b.dag, 32, RESOURCE_AT))
    emit(b, Op.MACHINE_ACCESS, 0, call.arity, args).imm = gds_fields(op, offset)


# Messages

cdef void ask_by_message(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef uint32_t bits = call.result.bits
    if bits != 32 and bits != 64 or operand(call, 0).imm > 0xFF:
        invalid(b.dag.position, b.arena.format(
            "'%s' takes a message below 256, and gives i32 or i64", shown(b, &call.callee.name)
        ))
    op = Opcode.S_SENDMSG_RTN_B32 if bits == 32 else Opcode.S_SENDMSG_RTN_B64
    out[0] = emit(b, Op.MACHINE_EFFECT, bits, 0, NULL)
    out[0].imm = instruction_fields(op, operand(call, 0).imm, False)


cdef void await_export(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef uint32_t events = EXPORT_READY if has(b.dag.target, Feature.EVENT_WAIT_ENABLES) else 0
    wait = emit(b, Op.MACHINE_EFFECT, 0, 0, NULL)
    wait.imm = instruction_fields(Opcode.S_WAIT_EVENT, events, False)
