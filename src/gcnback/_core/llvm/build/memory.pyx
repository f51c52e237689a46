from gcnback._core.dag.atomics cimport after_update, may_fail_on_bus
from gcnback._core.dag.builder cimport append_arg, binary, icmp, leaf, new_phi, resize, select
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.node cimport (
    COARSE_GRAINED, EQ, GE, INBOUNDS, INVARIANT, MAY_FLUSH, ON_DEVICE, VOLATILE, Atomic,
    FrameObject, NodePointer, Ordering, Scope,
)
from gcnback._core.llvm.build.blocks cimport add_block, emit
from gcnback._core.llvm.build.scalars cimport cast_space, compute2, full_address, gather, scatter
from gcnback._core.llvm.build.state cimport (
    MAX_OBJECT_BYTES, Kind, LateAlloca, Name, here, is_aggregate, is_float,
)
from gcnback._core.llvm.build.types cimport (
    count_parts, integer_type, lay_out, new_parts, pair_type, pointer_type, read_data_type,
    read_space, spell, stored_bytes, wrong_type,
)
from gcnback._core.llvm.build.values cimport read_address, read_typed
from gcnback._core.llvm.intrinsics.barriers cimport fenced_memory
from gcnback._core.llvm.intrinsics.buffers cimport exchange_fat, load_fat, store_fat, update_fat
from gcnback._core.llvm.intrinsics.gds cimport update_gds
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_alignment, spelling,
)
from gcnback._core.llvm.text.names cimport is_named, quoted_word, shown
from gcnback._core.llvm.text.tokens cimport (
    as_atomic, as_float_atomic, as_float_update, as_ordering, as_scope,
)
from gcnback._core.support.bits cimport is_power_of_two, trailing_zeros
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    WIDEST_ACCESS = 128  # bytes


# Lowering

cdef void begin_access(
    Reader* r, Access* access, const Type* pointer, uint32_t alignment
) noexcept nogil:
    if pointer.space == Space.REGION or pointer.space > Space.CONSTANT32:
        unsupported(r.dag.position, r.arena.format(
            "accesses to address space %u are not supported", pointer.space
        ))
    access.space, access.align_log2 = pointer.space, trailing_zeros(alignment)


cdef void begin_instruction(
    Reader* r, Access* access, const Type* pointer, uint32_t alignment
) noexcept nogil:
    """Unlike the intrinsics, these can go through a fat pointer."""
    if pointer.space != Space.BUFFER_FAT:
        begin_access(r, access, pointer, alignment)
        return
    access.space = pointer.space


cdef inline Node* accessing(Node* n, Access access, uint64_t offset, uint32_t bytes) noexcept nogil:
    n.access = access
    n.access.size = bytes
    n.access.align_log2 = min(<uint32_t>access.align_log2, trailing_zeros(offset))
    return n


cdef Node* load_at(
    Reader* r, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil:
    if access.space == Space.BUFFER_FAT:
        return load_fat(r, address, offset, bytes, access)
    if access.space == Space.CONSTANT32:
        address, access.space = full_address(r, address), Space.CONSTANT
    address = offset_by(r, address, offset, INBOUNDS)
    return accessing(emit(r, Op.LOAD, 8 * bytes, 1, &address), access, offset, bytes)


cdef void store_at(
    Reader* r, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil:
    cdef Node* args[2]
    if access.space == Space.BUFFER_FAT:
        store_fat(r, address, offset, value, access)
        return
    args[0], args[1] = offset_by(r, address, offset, INBOUNDS), value
    accessing(emit(r, Op.STORE, 0, 2, args), access, offset, value.bits // 8)


cdef void load_field(
    Reader* r, Node* address, uint64_t offset, const Type* type, Access access, Node** out
) noexcept nogil:
    cdef uint32_t bytes = stored_bytes(type), i, start
    cdef uint32_t count = (bytes + WIDEST_ACCESS - 1) // WIDEST_ACCESS
    cdef Node** chunks = r.arena.make[NodePointer](count)
    for i in range(count):
        start = i * WIDEST_ACCESS
        chunks[i] = load_at(
            r, address, offset + start, min(bytes - start, <uint32_t>WIDEST_ACCESS), access
        )
    scatter(r, chunks, type, out)


cdef void store_field(
    Reader* r, Node* address, uint64_t offset, const Type* type, Access access, Node** parts
) noexcept nogil:
    cdef uint32_t total = type.parts * type.scalar.bits, done = 0, bits
    while done < total:
        bits = min(total - done, 8U * WIDEST_ACCESS)
        chunk = resize(r.dag, Op.ZEXT, (bits + 7) // 8 * 8, gather(r, parts, done, bits))
        store_at(r, address, offset + done // 8, chunk, access)
        done += bits


cdef Node* new_frame_object(
    Reader* r, uint64_t size, uint32_t alignment, uint32_t space
) noexcept nogil:
    if size > MAX_OBJECT_BYTES:
        unsupported(r.dag.position, r.arena.format(
            "a stack object of @%s is larger than the limit of %d bytes",
            r.dag.name, <int>MAX_OBJECT_BYTES,
        ))
    r.dag.frame.push(r.arena, FrameObject(max(<uint32_t>size, 1U), alignment, 0))
    return cast_space(r, leaf(r.dag, Op.FRAME, 32, r.dag.frame.size - 1), Space.PRIVATE, space)


# What the instructions have in common

cdef inline void read_pointer(Reader* r, const char* user, Value* pointer) noexcept nogil:
    read_address(r, pointer)
    if pointer.type.kind != Kind.POINTER:
        wrong_type(r, user, "a pointer", pointer.type)


cdef inline uint32_t read_stated_alignment(Reader* r, uint32_t default) noexcept nogil:
    if not accept(r, Token.COMMA):
        return default
    expect(r, Token.ALIGN)
    return read_alignment(r)


cdef inline bint is_constant_space(uint32_t space) noexcept nogil:
    return space == Space.CONSTANT or space == Space.CONSTANT32


cdef void check_writable(Reader* r, const Type* pointer) noexcept nogil:
    if is_constant_space(pointer.space):
        unsupported(r.dag.position, r.arena.format(
            "writing constant memory, here through a %s, is not supported", spell(r, pointer)
        ))


cdef int read_scope(Reader* r) noexcept nogil:
    """A `-one-as` scope orders less than the plain one, which therefore serves for it."""
    cdef int scope
    if not accept(r, Token.SYNCSCOPE):
        return Scope.SYSTEM
    expect(r, Token.OPEN_PAREN)
    if r.token != Token.STRING:
        expected(r, "the name of a scope")
    cdef Name name = r.name
    cdef Name suffix = Name(name.text + name.length - 7, 7, 0)
    if name.length > 7 and is_named(&suffix, "-one-as"):
        name.length -= 7
    scope = as_scope(quoted_word(&name)) if name.length else <int>Scope.SYSTEM
    if scope < 0:
        invalid(here(r), r.arena.format("AMD GPUs have no scope '%s'", shown(r, &r.name)))
    advance(r)
    expect(r, Token.CLOSE_PAREN)
    return scope


cdef int read_ordering(Reader* r, const char* user, Token banned, Token also_banned) noexcept nogil:
    cdef int ordering = as_ordering(r.token)
    if ordering < 0:
        expected(r, "an ordering")
    if r.token == banned or r.token == also_banned:
        invalid(here(r), r.arena.format("%s cannot be '%s'", user, spelling(r.token)))
    advance(r)
    return ordering


cdef uint32_t atomic_bytes(Reader* r, const Type* type) noexcept nogil:
    cdef uint32_t bits = 0 if is_aggregate(type) else type.parts * type.scalar.bits
    if bits < 8 or not is_power_of_two(bits):
        invalid(r.dag.position, r.arena.format("no access of %s can be atomic", spell(r, type)))
    if bits > 64:
        unsupported(r.dag.position, r.arena.format(
            "atomic accesses of %s are not supported: the widest has 64 bits", spell(r, type)
        ))
    return bits // 8


cdef void end_atomic(
    Reader* r, Access* access, const Type* pointer, const Type* type, bint needs_alignment
) noexcept nogil:
    access.size = atomic_bytes(r, type)
    if needs_alignment and r.token != Token.COMMA:
        invalid(r.dag.position, "an atomic load or store must state its 'align'")
    cdef uint32_t alignment = read_stated_alignment(r, access.size)
    if alignment < access.size:
        unsupported(r.dag.position, r.arena.format(
            "an atomic access of %s with align %u is not supported", spell(r, type), alignment
        ))
    begin_instruction(r, access, pointer, alignment)


cdef void check_update(Reader* r, const Access* access) noexcept nogil:
    if access.space == Space.BUFFER_FAT and access.size < 4:
        unsupported(r.dag.position, "an atomic update through a fat pointer needs 32 or 64 bits")


cdef inline Access plain_access(Reader* r) noexcept nogil:
    return Access(0, 0, 0, 0, 0, VOLATILE if accept(r, Token.VOLATILE) else 0)


# The instructions

cdef void read_load(Reader* r, Value* result) noexcept nogil:
    cdef Value pointer
    advance(r)
    cdef bint is_atomic = accept(r, Token.ATOMIC)
    cdef Access access = plain_access(r)
    result.type = read_data_type(r)
    result.parts = new_parts(r, result.type)
    expect(r, Token.COMMA)
    read_pointer(r, "load", &pointer)
    if is_atomic:
        access.scope = read_scope(r)
        access.ordering = read_ordering(r, "a load", Token.RELEASE, Token.ACQ_REL)
        end_atomic(r, &access, pointer.type, result.type, True)
    else:
        begin_instruction(r, &access, pointer.type, read_stated_alignment(r, result.type.alignment))
    access.flags |= r.access_flags | (INVARIANT if is_constant_space(access.space) else 0)
    if is_atomic or access.flags & VOLATILE:
        access.flags &= ~INVARIANT
    load_value(r, pointer.parts[0], access, result[0])


cdef void load_value(Reader* r, Node* address, Access access, Value value) noexcept nogil:
    for field in value.type.fields:
        load_field(r, address, field.offset, field.type, access, value.parts + field.first_part)


cdef void read_store(Reader* r) noexcept nogil:
    cdef Value value, pointer
    advance(r)
    cdef bint is_atomic = accept(r, Token.ATOMIC)
    cdef Access access = plain_access(r)
    read_typed(r, &value)
    expect(r, Token.COMMA)
    read_pointer(r, "store", &pointer)
    check_writable(r, pointer.type)
    if is_atomic:
        access.scope = read_scope(r)
        access.ordering = read_ordering(r, "a store", Token.ACQUIRE, Token.ACQ_REL)
        end_atomic(r, &access, pointer.type, value.type, True)
    else:
        begin_instruction(r, &access, pointer.type, read_stated_alignment(r, value.type.alignment))
    access.flags |= r.access_flags & ~INVARIANT
    store_value(r, pointer.parts[0], access, value)


cdef void store_value(Reader* r, Node* address, Access access, Value value) noexcept nogil:
    count_parts(r, value.type.parts)
    for field in value.type.fields:
        store_field(r, address, field.offset, field.type, access, value.parts + field.first_part)


cdef inline Access private_access(const Type* type) noexcept nogil:
    return Access(0, trailing_zeros(type.alignment), Space.PRIVATE, 0, 0, 0)


cdef void load_private(Reader* r, Node* address, Value value) noexcept nogil:
    load_value(r, address, private_access(value.type), value)


cdef void store_private(Reader* r, Node* address, Value value) noexcept nogil:
    store_value(r, address, private_access(value.type), value)


cdef Node* save_stack(Reader* r, const Type* pointer) noexcept nogil:
    nothing = constant(r.dag, 32, 0)
    top = emit(r, Op.DYNAMIC_ALLOCA, 32, 1, &nothing)
    top.imm = 1
    return cast_space(r, top, Space.PRIVATE, pointer.space)


cdef void restore_stack(Reader* r, Value pointer) noexcept nogil:
    top = cast_space(r, pointer.parts[0], pointer.type.space, Space.PRIVATE)
    emit(r, Op.STACK_RESTORE, 0, 1, &top)


cdef Node* read_alloca_count(Reader* r) noexcept nogil:
    cdef Value count
    read_typed(r, &count)
    if count.type.kind != Kind.INTEGER:
        wrong_type(r, "alloca", "an integer as its count", count.type)
    return count.parts[0]


cdef Node* allocate(Reader* r, uint64_t size, Node* count, uint32_t alignment) noexcept nogil:
    """Outside the entry block it may run again, which is known only when the CFG is."""
    cdef uint64_t too_large = MAX_OBJECT_BYTES + 1
    cdef bint is_constant = count == NULL or count.op == Op.CONST
    size = min(size, too_large)
    if count != NULL and is_constant:
        size *= min(count.imm, too_large)
    if is_constant and r.label == r.entry or size >= too_large:
        return new_frame_object(r, size, alignment, Space.PRIVATE)
    bytes = constant(r.dag, 32, size)
    if not is_constant:
        bytes = binary(r.dag, Op.MUL, resize(r.dag, Op.ZEXT, 32, count), bytes)
    n = emit(r, Op.DYNAMIC_ALLOCA, 32, 1, &bytes)
    n.imm = alignment
    if is_constant:
        r.late_allocas.push(r.arena, LateAlloca(r.label, n))
    return n


cdef void read_alloca(Reader* r, Value* result) noexcept nogil:
    cdef Node* count = NULL
    cdef uint32_t space = Space.FLAT
    advance(r)
    type = read_data_type(r)
    lay_out(r, type)
    cdef uint32_t alignment = type.alignment
    while accept(r, Token.COMMA):
        if accept(r, Token.ALIGN):
            alignment = read_alignment(r)
        elif r.token == Token.ADDRSPACE:
            space = read_space(r)
        elif count == NULL:
            count = read_alloca_count(r)
        else:
            expected(r, "'align' or 'addrspace'")
    if space != Space.FLAT and space != Space.PRIVATE:
        invalid(r.dag.position, r.arena.format(
            "an 'alloca' belongs in addrspace(5), not addrspace(%u)", space
        ))
    result.type = pointer_type(r, space)
    result.parts = new_parts(r, result.type)
    result.parts[0] = cast_space(r, allocate(r, type.size, count, alignment), Space.PRIVATE, space)


cdef void read_fence(Reader* r) noexcept nogil:
    advance(r)
    fence = emit(r, Op.FENCE, 0, 0, NULL)
    fence.access.scope = read_scope(r)
    fence.access.ordering = read_ordering(r, "a fence", Token.UNORDERED, Token.MONOTONIC)
    fence.access.flags = fenced_memory(r)


cdef Node* exchange_if(
    Reader* r, Node* address, Node* old, Node* new, Access access
) noexcept nogil:
    cdef Node* args[3]
    if access.space == Space.BUFFER_FAT:
        return exchange_fat(r, address, old, new, access)
    args[0], args[1], args[2] = address, old, new
    return accessing(emit(r, Op.CMPXCHG, new.bits, 3, args), access, 0, access.size)


cdef Ordering strongest(int a, int b) noexcept nogil:
    if a + b == Ordering.ACQUIRE + Ordering.RELEASE and min(a, b) == Ordering.ACQUIRE:
        return Ordering.ACQ_REL
    return <Ordering>max(a, b)


cdef void read_cmpxchg(Reader* r, Value* result) noexcept nogil:
    cdef Value pointer, old, new
    advance(r)
    accept(r, Token.WEAK)
    cdef Access access = plain_access(r)
    read_pointer(r, "cmpxchg", &pointer)
    check_writable(r, pointer.type)
    expect(r, Token.COMMA)
    read_typed(r, &old)
    expect(r, Token.COMMA)
    read_typed(r, &new)
    if old.type.kind != Kind.INTEGER and old.type.kind != Kind.POINTER:
        wrong_type(r, "cmpxchg", "an integer or a pointer", old.type)
    if new.type != old.type:
        wrong_type(r, "cmpxchg", spell(r, old.type), new.type)
    access.scope = read_scope(r)
    cdef int success = read_ordering(r, "a cmpxchg", Token.UNORDERED, Token.UNORDERED)
    if r.token == Token.UNORDERED:
        invalid(here(r), "a failed cmpxchg cannot be 'unordered'")
    cdef int failure = read_ordering(r, "a failed cmpxchg", Token.RELEASE, Token.ACQ_REL)
    access.ordering = strongest(success, failure)
    end_atomic(r, &access, pointer.type, old.type, False)
    check_update(r, &access)
    result.type = pair_type(r, old.type, integer_type(r, 1))
    result.parts = new_parts(r, result.type)
    result.parts[0] = exchange_if(r, pointer.parts[0], old.parts[0], new.parts[0], access)
    result.parts[1] = icmp(r.dag, EQ, result.parts[0], old.parts[0])


cdef Node* updated(Reader* r, Token kind, const Type* scalar, Node* old, Node* n) noexcept nogil:
    if kind == Token.USUB_SAT:
        return binary(r.dag, Op.USUBSAT, old, n)
    if as_float_update(kind) < 0 and as_atomic(kind) >= 0:
        return after_update(r.dag, <Atomic>as_atomic(kind), old, n)
    if kind == Token.USUB_COND:
        return select(r.dag, icmp(r.dag, GE, old, n), binary(r.dag, Op.SUB, old, n), old)
    return compute2(r, <Op>as_float_update(kind), scalar, old, n, 0)


cdef Node* update_in_a_loop(
    Reader* r, Token kind, Node* address, Value operand, Access access
) noexcept nogil:
    """For the updates that the DAG's `atomic` has no name for."""
    cdef Access first_look = access
    cdef Node** parts = new_parts(r, operand.type)
    cdef uint32_t i
    first_look.ordering = Ordering.MONOTONIC
    guess = load_at(r, address, 0, access.size, first_look)
    loop, done = add_block(r, r.label), add_block(r, r.label)
    jump(r.dag, r.block, loop)
    r.block = loop
    old = new_phi(r.dag, loop, guess.bits)
    scatter(r, &old, operand.type, parts)
    for i in range(operand.type.parts):
        parts[i] = updated(r, kind, operand.type.scalar, parts[i], operand.parts[i])
    found = exchange_if(r, address, old, gather(r, parts, 0, old.bits), access)
    branch(r.dag, loop, icmp(r.dag, EQ, found, old), done, loop)
    append_arg(r.dag, old, guess)
    append_arg(r.dag, old, found)
    r.block = done
    return found


cdef void update(
    Reader* r, Token kind, Node* address, Value operand, Access access, Node** out
) noexcept nogil:
    cdef bint on_floats = as_float_update(kind) >= 0
    cdef int atomic = as_float_atomic(kind) if on_floats else as_atomic(kind)
    cdef Node* args[2]
    if on_floats and not is_float(operand.type):
        wrong_type(r, spelling(kind), "floats", operand.type)
    if not on_floats and kind != Token.XCHG and operand.type.kind != Kind.INTEGER:
        wrong_type(r, spelling(kind), "an integer", operand.type)
    if kind == Token.XCHG and operand.type.kind == Kind.VECTOR:
        wrong_type(r, "xchg", "a scalar", operand.type)
    check_update(r, &access)
    access.flags |= r.access_flags & (ON_DEVICE | COARSE_GRAINED | MAY_FLUSH)
    if atomic < 0 or on_floats and operand.type.kind != Kind.FLOAT:
        old = update_in_a_loop(r, kind, address, operand, access)
    elif access.space == Space.BUFFER_FAT and (
        on_floats or kind == Token.NAND or may_fail_on_bus(r.dag, atomic, &access)
    ):
        old = update_in_a_loop(r, kind, address, operand, access)
    elif access.space == Space.BUFFER_FAT:
        old = update_fat(r, address, atomic, gather(r, operand.parts, 0, 8 * access.size), access)
    else:
        args[0], args[1] = address, gather(r, operand.parts, 0, 8 * access.size)
        old = accessing(emit(r, Op.ATOMIC, args[1].bits, 2, args), access, 0, access.size)
        old.imm = atomic
    scatter(r, &old, operand.type, out)


cdef void update_as_intrinsic(
    Reader* r, Token kind, Value pointer, Value operand, Node** out
) noexcept nogil:
    cdef Access access = Access(0, 0, 0, Ordering.SEQ_CST, Scope.AGENT, 0)
    access.flags = ON_DEVICE | COARSE_GRAINED | MAY_FLUSH  # they named an instruction
    access.size = atomic_bytes(r, operand.type)
    check_writable(r, pointer.type)
    begin_access(r, &access, pointer.type, access.size)
    update(r, kind, pointer.parts[0], operand, access, out)


cdef void read_atomicrmw(Reader* r, Value* result) noexcept nogil:
    cdef Value pointer, operand
    advance(r)
    cdef Access access = plain_access(r)
    cdef Token kind = r.token
    if as_atomic(kind) < 0 and as_float_update(kind) < 0 and kind not in (
        Token.USUB_SAT, Token.USUB_COND
    ):
        expected(r, "an atomic operation")
    advance(r)
    read_pointer(r, "atomicrmw", &pointer)
    check_writable(r, pointer.type)
    expect(r, Token.COMMA)
    read_typed(r, &operand)
    access.scope = read_scope(r)
    access.ordering = read_ordering(r, "an atomicrmw", Token.UNORDERED, Token.UNORDERED)
    result.type, result.parts = operand.type, new_parts(r, operand.type)
    if pointer.type.space == Space.REGION and access.ordering == Ordering.MONOTONIC:
        read_stated_alignment(r, 4)
        update_gds(r, kind, pointer.parts[0], operand, result.parts)
        return
    end_atomic(r, &access, pointer.type, operand.type, False)
    update(r, kind, pointer.parts[0], operand, access, result.parts)
