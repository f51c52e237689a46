from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, make, make2, resize,
)
from gcnback._core.dag.node cimport NUW, Access, Atomic, Node, NodePointer, Op, Ordering, Scope
from gcnback._core.dag.resources cimport (
    ASYNCHRONOUS, BUFFER_DATA, DESCRIPTOR, INDEX, INDEXED, INTO_LDS, OFFSET, SCALAR_OFFSET, Request,
    pin_request, plain_request,
)
from gcnback._core.llvm.build.body.scalars cimport scatter
from gcnback._core.llvm.build.state cimport Builder, Call, Kind, Type, is_float
from gcnback._core.llvm.intrinsics.amdgcn.resource_operands cimport (
    Decoder, begin_decoding, choose_opcode, end_name, joined, lacking, loaded_type,
    require_half_texels, take_choice, take_constant, take_integer, take_policy, take_value,
    take_word, unknown, wrong_operand, wrong_result,
)
from gcnback._core.llvm.intrinsics.signatures cimport operand, total_bits
from gcnback._core.support.bits cimport align_up, bit_length, ones
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.accesses cimport ACCESS_ROWS, CMPXCHG_32, CMPXCHG_64, load_kind
from gcnback._core.target.isa.inst cimport TFE
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    ADDRESS_BITS = 48  # of a descriptor's base; the stride follows
    LARGEST_FORMAT = 127

# Both lists of names go by the enum Atomic up to ATOMIC_FMIN, and then by these.
cdef enum:
    COMPARE_AND_SWAP = 17
    CONDITIONAL_SUBTRACT, CLAMPED_SUBTRACT

cdef extern from * nogil:
    """
    static const char UPDATES[] =
        "swap add sub and - or xor smax smin umax umin inc dec fadd - fmax fmin cmpswap cond.sub ";
    static const char *const UPDATE_MNEMONICS[] = {
        "swap_b", "add_u", "sub_u", "and_b", "", "or_b", "xor_b", "max_i", "min_i", "max_u",
        "min_u", "inc_u", "dec_u", "add_f", "", "max_f", "min_f", "cmpswap_b", "cond_sub_u",
        "csub_u"};
    """
    const char* UPDATES
    const char* UPDATE_MNEMONICS[]

cdef struct Buffer:
    Decoder d
    Node* args[5]
    bint takes_pointer
    bint is_typed


cdef void make_descriptor(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef Decoder d = begin_decoding(b, call)
    cdef Node* words[4]
    dag = b.dag
    if take_value(&d).type.bits != 64:
        wrong_operand(&d)
    if call.result.space != Space.BUFFER_RESOURCE and call.result.space != Space.BUFFER_FAT:
        wrong_result(&d)
    high = binary(
        dag, Op.AND, extract(dag, operand(call, 0), 32, 32),
        constant(dag, 32, ones(ADDRESS_BITS - 32)),
    )
    stride = binary(
        dag, Op.SHL, convert(dag, Op.ZEXT, 32, operand(call, 1)),
        constant(dag, 32, ADDRESS_BITS - 32),
    )
    words[0], words[1] = extract(dag, operand(call, 0), 0, 32), binary(dag, Op.OR, high, stride)
    words[2], words[3] = resize(dag, Op.ZEXT, 32, operand(call, 2)), operand(call, 3)
    out[0] = make(dag, Op.CONCAT, 128, 4, words, 0, 0)
    if call.result.space == Space.BUFFER_FAT:
        out[0] = concat(dag, constant(dag, 32, 0), out[0])


# Plain accesses

cdef Node* emit_access(
    Builder* b, Op op, uint32_t size, Node** args, Request request, Access access
) noexcept nogil:
    cdef uint32_t arity = BUFFER_DATA + (op != Op.BUFFER_LOAD)
    n = pin_request(b.dag, b.block, NULL, op, size, arity, args, request)
    n.access = access
    n.access.size = size
    return n


cdef inline uint32_t first_piece(uint32_t bytes) noexcept nogil:
    """Gives how many of the bytes one instruction takes."""
    return min(bytes & ~3U, 16U) if bytes >= 4 else 1U << bit_length(bytes) - 1


cdef inline Node* advanced(Builder* b, Node* offset, uint64_t distance) noexcept nogil:
    """No one value wraps round the end of the offsets."""
    if distance == 0:
        return offset
    return make2(b.dag, Op.ADD, 32, offset, constant(b.dag, 32, distance), 0, NUW)


cdef Node* load_bytes(
    Builder* b, Node** args, uint32_t bytes, Request request, Access access
) noexcept nogil:
    cdef Node** pieces = b.arena.make[NodePointer](bytes // 16 + 3)
    cdef uint32_t done = 0, count = 0, size
    start = args[<int>OFFSET]
    while done < bytes:
        size, args[<int>OFFSET] = first_piece(bytes - done), advanced(b, start, done)
        load = emit_access(b, Op.BUFFER_LOAD, size, args, request, access)
        pieces[count] = extract(b.dag, load, 0, 8 * size)
        done, count = done + size, count + 1
    return pieces[0] if count == 1 else make(b.dag, Op.CONCAT, 8 * bytes, count, pieces, 0, 0)


cdef void store_bytes(
    Builder* b, Node** args, Node* value, Request request, Access access
) noexcept nogil:
    cdef uint32_t done = 0, bytes = value.bits // 8, size
    start = args[<int>OFFSET]
    while done < bytes:
        size, args[<int>OFFSET] = first_piece(bytes - done), advanced(b, start, done)
        args[<int>BUFFER_DATA] = in_dwords(b, extract(b.dag, value, 8 * done, 8 * size))
        emit_access(b, Op.BUFFER_STORE, size, args, request, access)
        done += size


cdef inline Node* in_dwords(Builder* b, Node* value) noexcept nogil:
    return convert(b.dag, Op.ANYEXT, (value.bits + 31) & ~31U, value)


# The intrinsics

cdef void buffer_access(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef Buffer buffer
    cdef Decoder* d = &buffer.d
    buffer.d = begin_decoding(b, call)
    if take_choice(d, "raw struct "):
        d.request.traits = INDEXED
    buffer.takes_pointer = take_word(d, "ptr")
    if take_word(d, "atomic.buffer.load"):
        d.access.ordering, d.access.scope = Ordering.MONOTONIC, Scope.SINGLE_THREAD
        buffer.is_typed = False
        lower_load(&buffer, False, out)
        return
    buffer.is_typed = take_word(d, "tbuffer")
    if not buffer.is_typed and not take_word(d, "buffer"):
        unknown(d)
    cdef int is_async = -1 if buffer.is_typed else take_choice(d, "load.lds load.async.lds ")
    if is_async >= 0:
        d.request.traits |= ASYNCHRONOUS * is_async
        lower_load_into_lds(&buffer)
        return
    if take_word(d, "load"):
        lower_load(&buffer, buffer.is_typed or take_word(d, "format"), out)
        return
    if take_word(d, "store"):
        lower_store(&buffer, buffer.is_typed or take_word(d, "format"))
        return
    if buffer.is_typed or not take_word(d, "atomic"):
        unknown(d)
    lower_atomic(&buffer, out)


cdef void take_descriptor(Buffer* buffer) noexcept nogil:
    value = take_value(&buffer.d)
    if buffer.takes_pointer:
        if value.type.kind != Kind.POINTER or value.type.space != Space.BUFFER_RESOURCE:
            wrong_operand(&buffer.d)
    elif value.type.scalar != buffer.d.b.integers[32] or value.type.parts != 4:
        wrong_operand(&buffer.d)
    buffer.args[<int>DESCRIPTOR] = joined(buffer.d.b, value)


cdef void take_offsets(Buffer* buffer) noexcept nogil:
    d = &buffer.d
    if d.request.traits & INDEXED:
        buffer.args[<int>INDEX] = take_integer(d, 32)
    else:
        buffer.args[<int>INDEX] = constant(d.b.dag, 32, 0)
    buffer.args[<int>OFFSET] = take_integer(d, 32)
    buffer.args[<int>SCALAR_OFFSET] = take_integer(d, 32)


cdef void take_address(Buffer* buffer) noexcept nogil:
    """Takes all of the operands but the data."""
    take_descriptor(buffer)
    take_offsets(buffer)
    if buffer.is_typed:
        buffer.d.request.channels = take_constant(&buffer.d, 32).imm & LARGEST_FORMAT
    take_policy(&buffer.d)


cdef bint fits_format(const Type* type) noexcept nogil:
    return type.parts <= 4 and type.scalar.bits in (16, 32)


cdef void choose_format_opcode(Buffer* buffer, const char* action, const Type* type) noexcept nogil:
    if type.scalar.bits == 16:
        require_half_texels(&buffer.d)
    choose_opcode(&buffer.d, buffer.d.b.arena.format(
        "%.*sbuffer_%s%.*s_format_%.*s", <int>buffer.is_typed, <const char*>"t", action,
        4 if type.scalar.bits == 16 else 0, <const char*>"_d16",
        <int>type.parts, <const char*>"xyzw",
    ))


cdef void lower_load(Buffer* buffer, bint is_formatted, Node** out) noexcept nogil:
    d, b = &buffer.d, buffer.d.b
    end_name(d)
    take_address(buffer)
    type = loaded_type(d)
    cdef uint32_t bytes = total_bits(type) // 8
    if total_bits(type) % 8 or is_formatted and not fits_format(type):
        wrong_result(d)
    if is_formatted:
        choose_format_opcode(buffer, "load", type)
    if type != d.call.result:
        value = load_with_status(buffer, bytes)
        out[type.parts] = extract(b.dag, value, value.bits - 32, 32)
    elif is_formatted:
        value = emit_access(b, Op.BUFFER_LOAD, bytes, buffer.args, d.request, d.access)
    else:
        value = load_bytes(b, buffer.args, bytes, d.request, d.access)
    scatter(b, &value, type, out)


cdef Node* load_with_status(Buffer* buffer, uint32_t bytes) noexcept nogil:
    """The status follows the dwords of the data."""
    d, b = &buffer.d, buffer.d.b
    cdef uint32_t size = bytes if bytes <= 2 else align_up(bytes, 4)
    if size > 16:
        wrong_result(d)
    if has(b.dag.target, Feature.UNIFIED_VGPR_FILE):
        lacking(d)  # The bit names the register file there.
    d.request.opcode = d.request.opcode or ACCESS_ROWS[load_kind(size)].buffer
    d.request.flags |= TFE
    return emit_access(b, Op.BUFFER_LOAD, align_up(size, 4) + 4, buffer.args, d.request, d.access)


cdef void lower_store(Buffer* buffer, bint is_formatted) noexcept nogil:
    d, b = &buffer.d, buffer.d.b
    end_name(d)
    data = take_value(d)
    if total_bits(data.type) % 8 or is_formatted and not fits_format(data.type):
        wrong_operand(d)
    take_address(buffer)
    if d.call.result != b.void_type:
        wrong_result(d)
    value = joined(b, data)
    if is_formatted:
        choose_format_opcode(buffer, "store", data.type)
        buffer.args[<int>BUFFER_DATA] = in_dwords(b, value)
        emit_access(b, Op.BUFFER_STORE, value.bits // 8, buffer.args, d.request, d.access)
    else:
        store_bytes(b, buffer.args, value, d.request, d.access)


cdef const char* atomic_mnemonic(Builder* b, int update, uint32_t bits) noexcept nogil:
    return b.arena.format("buffer_atomic_%s%u", UPDATE_MNEMONICS[update], bits)


cdef void choose_atomic_opcode(Decoder* d, int update, const Type* type) noexcept nogil:
    cdef uint32_t bits = total_bits(type)
    cdef bint moves_bits = update == Atomic.ATOMIC_XCHG or update == COMPARE_AND_SWAP
    cdef bint on_floats = Atomic.ATOMIC_FADD <= update <= Atomic.ATOMIC_FMIN
    if update == Atomic.ATOMIC_FADD and bits == 32 and type.parts == 2 and is_float(type):
        if type.scalar.kind == Kind.BFLOAT:
            choose_opcode(d, "buffer_atomic_pk_add_bf16")
            return
        choose_opcode(d, "buffer_atomic_pk_add_f16")
        return
    if bits not in (32, 64) or not moves_bits and (type.parts > 1 or is_float(type) != on_floats):
        wrong_operand(d)
    choose_opcode(d, atomic_mnemonic(d.b, update, bits))


cdef void lower_atomic(Buffer* buffer, Node** out) noexcept nogil:
    d, b = &buffer.d, buffer.d.b
    cdef int update = take_choice(d, UPDATES)
    if update < 0:
        unknown(d)
    if update == Atomic.ATOMIC_SUB and take_word(d, "clamp"):
        update = CLAMPED_SUBTRACT
    take_word(d, "u32")
    end_name(d)
    data = take_value(d)
    choose_atomic_opcode(d, update, data.type)
    value = joined(b, data)
    if update == COMPARE_AND_SWAP:
        expected = take_value(d)
        if expected.type != data.type:
            wrong_operand(d)
        value = concat(b.dag, value, joined(b, expected))
    take_address(buffer)
    if d.call.result != data.type:
        wrong_result(d)
    buffer.args[<int>BUFFER_DATA] = value
    old = emit_access(b, Op.BUFFER_ATOMIC, value.bits // 8, buffer.args, d.request, d.access)
    scatter(b, &old, data.type, out)


cdef void scalar_buffer_load(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef Decoder d = begin_decoding(b, call)
    cdef Node* args[2]
    args[0] = joined(b, take_value(&d))
    args[1] = take_integer(&d, 32)
    take_policy(&d)
    type = loaded_type(&d)
    cdef uint32_t bits = total_bits(type)
    if type != call.result or bits > 512 or bits % 32 and bits not in (8, 16, 48):
        wrong_result(&d)
    cdef uint32_t size = 8 if bits == 48 else bits // 8
    load = pin_request(b.dag, b.block, NULL, Op.SCALAR_BUFFER_LOAD, size, 2, args, d.request)
    scatter(b, &load, type, out)


# Loads into LDS

cdef void lower_load_into_lds(Buffer* buffer) noexcept nogil:
    end_name(&buffer.d)
    take_descriptor(buffer)
    cdef uint32_t size = take_place_in_lds(buffer)
    take_offsets(buffer)
    emit_load_into_lds(buffer, "buffer", size)


cdef void pointer_into_lds(Builder* b, int is_async, Call* call, Node** out) noexcept nogil:
    cdef Buffer buffer
    buffer.d = begin_decoding(b, call)
    buffer.d.request.traits |= ASYNCHRONOUS * is_async
    source = take_value(&buffer.d)
    cdef uint32_t size = take_place_in_lds(&buffer)
    if source.type.space == Space.BUFFER_FAT:
        unpack_fat(b, source.parts[0], 0, buffer.d.access, buffer.args)
        emit_load_into_lds(&buffer, "buffer", size)
        return
    if source.type.bits != 64:
        unsupported(b.dag.position, "a load into LDS needs a global, flat or fat pointer")
    buffer.args[<int>DESCRIPTOR] = source.parts[0]
    buffer.args[<int>OFFSET] = buffer.args[<int>SCALAR_OFFSET] = buffer.args[<int>INDEX] = constant(
        b.dag, 32, 0
    )
    emit_load_into_lds(&buffer, "global", size)


cdef int64_t take_place_in_lds(Buffer* buffer) noexcept nogil:
    """Gives the bytes that each lane copies."""
    to = take_value(&buffer.d)
    if to.type.kind != Kind.POINTER or to.type.space != Space.LDS:
        wrong_operand(&buffer.d)
    buffer.args[<int>BUFFER_DATA] = to.parts[0]
    return take_constant(&buffer.d, 32).imm


cdef void emit_load_into_lds(Buffer* buffer, const char* memory, uint32_t size) noexcept nogil:
    """The constant offset moves both ends of the copy."""
    d, b = &buffer.d, buffer.d.b
    more = take_constant(d, 32)
    take_policy(d)
    if d.call.result != b.void_type:
        wrong_result(d)
    choose_opcode(d, b.arena.format(
        "%s_load_lds_%c%llu", memory, c"u" if size < 4 else c"b", 8ULL * size
    ))
    d.request.traits |= INTO_LDS
    start = &buffer.args[DESCRIPTOR if buffer.args[<int>DESCRIPTOR].bits == 64 else OFFSET]
    start[0] = binary(b.dag, Op.ADD, start[0], convert(b.dag, Op.SEXT, start[0].bits, more))
    buffer.args[<int>BUFFER_DATA] = binary(b.dag, Op.PTR_ADD, buffer.args[<int>BUFFER_DATA], more)
    emit_access(b, Op.BUFFER_STORE, size, buffer.args, d.request, d.access)


# Fat pointers

cdef Access unpack_fat(
    Builder* b, Node* pointer, uint64_t offset, Access access, Node** args
) noexcept nogil:
    args[<int>DESCRIPTOR] = extract(b.dag, pointer, 32, 128)
    args[<int>OFFSET] = advanced(b, extract(b.dag, pointer, 0, 32), offset)
    args[<int>SCALAR_OFFSET] = args[<int>INDEX] = constant(b.dag, 32, 0)
    access.space = Space.GLOBAL
    return access


cdef Node* load_fat(
    Builder* b, Node* pointer, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil:
    cdef Node* args[5]
    access = unpack_fat(b, pointer, offset, access, args)
    return load_bytes(b, args, bytes, plain_request(), access)


cdef void store_fat(
    Builder* b, Node* pointer, uint64_t offset, Node* value, Access access
) noexcept nogil:
    cdef Node* args[5]
    access = unpack_fat(b, pointer, offset, access, args)
    store_bytes(b, args, value, plain_request(), access)


cdef Node* update_fat(
    Builder* b, Node* pointer, uint32_t opcode, Node* data, Access access
) noexcept nogil:
    cdef Node* args[5]
    cdef Request request = plain_request()
    request.opcode = opcode
    access = unpack_fat(b, pointer, 0, access, args)
    args[<int>BUFFER_DATA] = data
    old = emit_access(b, Op.BUFFER_ATOMIC, data.bits // 8, args, request, access)
    return extract(b.dag, old, 0, 8 * access.size)


cdef Node* exchange_fat(
    Builder* b, Node* pointer, Node* expected, Node* new, Access access
) noexcept nogil:
    cdef uint32_t kind = CMPXCHG_64 if access.size == 8 else CMPXCHG_32
    return update_fat(b, pointer, ACCESS_ROWS[kind].buffer, concat(b.dag, new, expected), access)
