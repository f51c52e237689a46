from libc.stdint cimport int64_t
from libc.string cimport strlen

from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, make, make2, resize,
)
from gcnback._core.dag.node cimport NUW, Atomic, NodePointer, Op, Ordering, Scope
from gcnback._core.dag.resources cimport (
    BUFFER_DATA, DESCRIPTOR, INDEX, INDEXED, INTO_LDS, OFFSET, SCALAR_OFFSET, Request, pin_request,
    plain_request,
)
from gcnback._core.llvm.build.blocks cimport emit
from gcnback._core.llvm.build.scalars cimport scatter
from gcnback._core.llvm.build.state cimport Kind, Type, is_float
from gcnback._core.llvm.intrinsics.resource_operands cimport (
    Parser, begin_parsing, choose_opcode, end_name, joined, loaded_type, take_choice, take_constant,
    take_integer, take_policy, take_value, take_word, total_bits, unknown, wrong_operand,
    wrong_result,
)
from gcnback._core.llvm.intrinsics.signatures cimport operand
from gcnback._core.support.bits cimport bit_length, ones
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.isa.counters cimport NO_WAIT, wait_immediate
from gcnback._core.target.isa.opcode cimport Opcode, opcode_named

cdef enum:
    ADDRESS_BITS = 48  # of a descriptor's base; the stride follows
    LARGEST_FORMAT = 127

# Both lists of names go by the enum Atomic, and then by these.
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
    Parser p
    Node* args[5]
    bint takes_pointer
    bint is_typed


cdef void make_descriptor(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    cdef Parser p = begin_parsing(r, call)
    cdef Node* words[4]
    dag = r.dag
    if take_value(&p).type.bits != 64:
        wrong_operand(&p)
    if call.result.space != Space.BUFFER_RESOURCE and call.result.space != Space.BUFFER_FAT:
        wrong_result(&p)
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
    Reader* r, Op op, uint32_t size, Node** args, Request request, Access access
) noexcept nogil:
    cdef uint32_t arity = BUFFER_DATA + (op != Op.BUFFER_LOAD)
    n = pin_request(r.dag, r.block, NULL, op, size, arity, args, request)
    n.access = access
    n.access.size = size
    return n


cdef inline uint32_t first_piece(uint32_t bytes) noexcept nogil:
    """What one instruction takes of so many."""
    return min(bytes & ~3U, 16U) if bytes >= 4 else 1U << bit_length(bytes) - 1


cdef inline Node* advanced(Reader* r, Node* offset, uint64_t distance) noexcept nogil:
    """No one value wraps round the end of the offsets."""
    if distance == 0:
        return offset
    return make2(r.dag, Op.ADD, 32, offset, constant(r.dag, 32, distance), 0, NUW)


cdef Node* load_bytes(
    Reader* r, Node** args, uint32_t bytes, Request request, Access access
) noexcept nogil:
    cdef Node** pieces = r.arena.make[NodePointer](bytes // 16 + 3)
    cdef uint32_t done = 0, count = 0, size
    start = args[<int>OFFSET]
    while done < bytes:
        size, args[<int>OFFSET] = first_piece(bytes - done), advanced(r, start, done)
        load = emit_access(r, Op.BUFFER_LOAD, size, args, request, access)
        pieces[count] = extract(r.dag, load, 0, 8 * size)
        done, count = done + size, count + 1
    return pieces[0] if count == 1 else make(r.dag, Op.CONCAT, 8 * bytes, count, pieces, 0, 0)


cdef void store_bytes(
    Reader* r, Node** args, Node* value, Request request, Access access
) noexcept nogil:
    cdef uint32_t done = 0, bytes = value.bits // 8, size
    start = args[<int>OFFSET]
    while done < bytes:
        size, args[<int>OFFSET] = first_piece(bytes - done), advanced(r, start, done)
        args[<int>BUFFER_DATA] = in_dwords(r, extract(r.dag, value, 8 * done, 8 * size))
        emit_access(r, Op.BUFFER_STORE, size, args, request, access)
        done += size


cdef inline Node* in_dwords(Reader* r, Node* value) noexcept nogil:
    return convert(r.dag, Op.ANYEXT, (value.bits + 31) & ~31U, value)


# The intrinsics

cdef void buffer_access(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    cdef Buffer b
    cdef Parser* p = &b.p
    b.p = begin_parsing(r, call)
    if take_choice(p, "raw struct "):
        p.request.traits = INDEXED
    b.takes_pointer = take_word(p, "ptr")
    if take_word(p, "atomic.buffer.load"):
        p.access.ordering, p.access.scope = Ordering.MONOTONIC, Scope.SINGLE_THREAD
        b.is_typed = False
        lower_load(&b, False, out)
        return
    b.is_typed = take_word(p, "tbuffer")
    if not b.is_typed and not take_word(p, "buffer"):
        unknown(p)
    if not b.is_typed and take_choice(p, "load.lds load.async.lds ") >= 0:
        lower_load_into_lds(&b)
        return
    if take_word(p, "load"):
        lower_load(&b, b.is_typed or take_word(p, "format"), out)
        return
    if take_word(p, "store"):
        lower_store(&b, b.is_typed or take_word(p, "format"))
        return
    if b.is_typed or not take_word(p, "atomic"):
        unknown(p)
    lower_atomic(&b, out)


cdef void take_descriptor(Buffer* b) noexcept nogil:
    value = take_value(&b.p)
    if b.takes_pointer:
        if value.type.kind != Kind.POINTER or value.type.space != Space.BUFFER_RESOURCE:
            wrong_operand(&b.p)
    elif value.type.scalar != b.p.r.integers[32] or value.type.parts != 4:
        wrong_operand(&b.p)
    b.args[<int>DESCRIPTOR] = joined(b.p.r, value)


cdef void take_offsets(Buffer* b) noexcept nogil:
    p = &b.p
    if p.request.traits & INDEXED:
        b.args[<int>INDEX] = take_integer(p, 32)
    else:
        b.args[<int>INDEX] = constant(p.r.dag, 32, 0)
    b.args[<int>OFFSET] = take_integer(p, 32)
    b.args[<int>SCALAR_OFFSET] = take_integer(p, 32)


cdef void take_address(Buffer* b) noexcept nogil:
    """All of the operands but the data."""
    take_descriptor(b)
    take_offsets(b)
    if b.is_typed:
        b.p.request.channels = take_constant(&b.p, 32).imm & LARGEST_FORMAT
    take_policy(&b.p)


cdef bint fits_format(const Type* type) noexcept nogil:
    return type.parts <= 4 and type.scalar.bits in (16, 32)


cdef void choose_format_opcode(Buffer* b, const char* action, const Type* type) noexcept nogil:
    choose_opcode(&b.p, b.p.r.arena.format(
        "%.*sbuffer_%s%.*s_format_%.*s", <int>b.is_typed, <const char*>"t", action,
        4 if type.scalar.bits == 16 else 0, <const char*>"_d16",
        <int>type.parts, <const char*>"xyzw",
    ))


cdef void lower_load(Buffer* b, bint is_formatted, Node** out) noexcept nogil:
    p, r = &b.p, b.p.r
    end_name(p)
    take_address(b)
    type = loaded_type(p)
    cdef uint32_t bytes = total_bits(type) // 8
    if total_bits(type) % 8 or is_formatted and not fits_format(type):
        wrong_result(p)
    if is_formatted:
        choose_format_opcode(b, "load", type)
    if type != p.call.result:
        unsupported(r.dag.position, "a buffer load cannot give a status as well")
    if is_formatted:
        value = emit_access(r, Op.BUFFER_LOAD, bytes, b.args, p.request, p.access)
    else:
        value = load_bytes(r, b.args, bytes, p.request, p.access)
    scatter(r, &value, type, out)


cdef void lower_store(Buffer* b, bint is_formatted) noexcept nogil:
    p, r = &b.p, b.p.r
    end_name(p)
    data = take_value(p)
    if total_bits(data.type) % 8 or is_formatted and not fits_format(data.type):
        wrong_operand(p)
    take_address(b)
    if p.call.result != r.void_type:
        wrong_result(p)
    value = joined(r, data)
    if is_formatted:
        choose_format_opcode(b, "store", data.type)
        b.args[<int>BUFFER_DATA] = in_dwords(r, value)
        emit_access(r, Op.BUFFER_STORE, value.bits // 8, b.args, p.request, p.access)
    else:
        store_bytes(r, b.args, value, p.request, p.access)


cdef const char* atomic_mnemonic(Reader* r, int update, uint32_t bits) noexcept nogil:
    return r.arena.format("buffer_atomic_%s%u", UPDATE_MNEMONICS[update], bits)


cdef void choose_atomic_opcode(Parser* p, int update, const Type* type) noexcept nogil:
    cdef uint32_t bits = total_bits(type)
    cdef bint moves_bits = update == Atomic.ATOMIC_XCHG or update == COMPARE_AND_SWAP
    cdef bint on_floats = Atomic.ATOMIC_FADD <= update <= Atomic.ATOMIC_FMIN
    if update == Atomic.ATOMIC_FADD and bits == 32 and type.parts == 2 and is_float(type):
        if type.scalar.kind == Kind.BFLOAT:
            choose_opcode(p, "buffer_atomic_pk_add_bf16")
            return
        choose_opcode(p, "buffer_atomic_pk_add_f16")
        return
    if bits not in (32, 64) or not moves_bits and (type.parts > 1 or is_float(type) != on_floats):
        wrong_operand(p)
    choose_opcode(p, atomic_mnemonic(p.r, update, bits))


cdef void lower_atomic(Buffer* b, Node** out) noexcept nogil:
    p, r = &b.p, b.p.r
    cdef int update = take_choice(p, UPDATES)
    if update < 0:
        unknown(p)
    if update == Atomic.ATOMIC_SUB and take_word(p, "clamp"):
        update = CLAMPED_SUBTRACT
    take_word(p, "u32")
    end_name(p)
    data = take_value(p)
    choose_atomic_opcode(p, update, data.type)
    value = joined(r, data)
    if update == COMPARE_AND_SWAP:
        expected = take_value(p)
        if expected.type != data.type:
            wrong_operand(p)
        value = concat(r.dag, value, joined(r, expected))
    take_address(b)
    if p.call.result != data.type:
        wrong_result(p)
    b.args[<int>BUFFER_DATA] = value
    old = emit_access(r, Op.BUFFER_ATOMIC, value.bits // 8, b.args, p.request, p.access)
    scatter(r, &old, data.type, out)


cdef void scalar_buffer_load(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    cdef Parser p = begin_parsing(r, call)
    cdef Node* args[2]
    args[0] = joined(r, take_value(&p))
    args[1] = take_integer(&p, 32)
    take_policy(&p)
    type = loaded_type(&p)
    cdef uint32_t bits = total_bits(type)
    if type != call.result or bits > 512 or bits % 32 and bits not in (8, 16, 48):
        wrong_result(&p)
    cdef uint32_t size = 8 if bits == 48 else bits // 8
    load = pin_request(r.dag, r.block, NULL, Op.SCALAR_BUFFER_LOAD, size, 2, args, p.request)
    scatter(r, &load, type, out)


# Loads into LDS

cdef void lower_load_into_lds(Buffer* b) noexcept nogil:
    end_name(&b.p)
    take_descriptor(b)
    cdef uint32_t size = take_place_in_lds(b)
    take_offsets(b)
    emit_load_into_lds(b, "buffer", size)


cdef void pointer_into_lds(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    cdef Buffer b
    b.p = begin_parsing(r, call)
    source = take_value(&b.p)
    cdef uint32_t size = take_place_in_lds(&b)
    if source.type.space == Space.BUFFER_FAT:
        unpack_fat(r, source.parts[0], 0, b.p.access, b.args)
        emit_load_into_lds(&b, "buffer", size)
        return
    if source.type.bits != 64:
        unsupported(r.dag.position, "a load into LDS needs a global, flat or fat pointer")
    b.args[<int>DESCRIPTOR] = source.parts[0]
    b.args[<int>OFFSET] = b.args[<int>SCALAR_OFFSET] = b.args[<int>INDEX] = constant(r.dag, 32, 0)
    emit_load_into_lds(&b, "global", size)


cdef int64_t take_place_in_lds(Buffer* b) noexcept nogil:
    """Gives the bytes that each lane copies."""
    to = take_value(&b.p)
    if to.type.kind != Kind.POINTER or to.type.space != Space.LDS:
        wrong_operand(&b.p)
    b.args[<int>BUFFER_DATA] = to.parts[0]
    return take_constant(&b.p, 32).imm


cdef void emit_load_into_lds(Buffer* b, const char* memory, uint32_t size) noexcept nogil:
    """The constant offset moves both ends of the copy."""
    p, r = &b.p, b.p.r
    more = take_constant(p, 32)
    take_policy(p)
    if p.call.result != r.void_type:
        wrong_result(p)
    choose_opcode(p, r.arena.format(
        "%s_load_lds_%c%llu", memory, c"u" if size < 4 else c"b", 8ULL * size
    ))
    p.request.traits |= INTO_LDS
    start = &b.args[DESCRIPTOR if b.args[<int>DESCRIPTOR].bits == 64 else OFFSET]
    start[0] = binary(r.dag, Op.ADD, start[0], convert(r.dag, Op.SEXT, start[0].bits, more))
    b.args[<int>BUFFER_DATA] = binary(r.dag, Op.PTR_ADD, b.args[<int>BUFFER_DATA], more)
    emit_access(r, Op.BUFFER_STORE, size, b.args, p.request, p.access)


cdef void wait_for_copies(Reader* r, int detail, Call* call, Node** out) noexcept nogil:
    """For all of them, which covers whatever mark is named."""
    cdef uint64_t counts = wait_immediate(r.dag.target, 0, NO_WAIT, NO_WAIT)
    emit(r, Op.MACHINE_EFFECT, 0, 0, NULL).imm = Opcode.S_WAITCNT | counts << 16


# Fat pointers

cdef Access unpack_fat(
    Reader* r, Node* pointer, uint64_t offset, Access access, Node** args
) noexcept nogil:
    args[<int>DESCRIPTOR] = extract(r.dag, pointer, 32, 128)
    args[<int>OFFSET] = advanced(r, extract(r.dag, pointer, 0, 32), offset)
    args[<int>SCALAR_OFFSET] = args[<int>INDEX] = constant(r.dag, 32, 0)
    access.space = Space.GLOBAL
    return access


cdef Node* load_fat(
    Reader* r, Node* pointer, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil:
    cdef Node* args[5]
    access = unpack_fat(r, pointer, offset, access, args)
    return load_bytes(r, args, bytes, plain_request(), access)


cdef void store_fat(
    Reader* r, Node* pointer, uint64_t offset, Node* value, Access access
) noexcept nogil:
    cdef Node* args[5]
    access = unpack_fat(r, pointer, offset, access, args)
    store_bytes(r, args, value, plain_request(), access)


cdef Node* update_fat(
    Reader* r, Node* pointer, int atomic, Node* data, Access access
) noexcept nogil:
    cdef Node* args[5]
    cdef Request request = plain_request()
    name = atomic_mnemonic(r, atomic, 8 * access.size)
    request.opcode = opcode_named(name, strlen(name))
    access = unpack_fat(r, pointer, 0, access, args)
    args[<int>BUFFER_DATA] = data
    old = emit_access(r, Op.BUFFER_ATOMIC, data.bits // 8, args, request, access)
    return extract(r.dag, old, 0, 8 * access.size)


cdef Node* exchange_fat(
    Reader* r, Node* pointer, Node* expected, Node* new, Access access
) noexcept nogil:
    return update_fat(r, pointer, COMPARE_AND_SWAP, concat(r.dag, new, expected), access)
