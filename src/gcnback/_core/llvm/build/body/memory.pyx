from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gcnback._core.dag.builder cimport binary, constant, leaf, make2, replace, resize
from gcnback._core.dag.immediates cimport access_fields
from gcnback._core.dag.node cimport (
    INBOUNDS, INVARIANT, VOLATILE, Access, FrameObject, Node, NodePointer, Op, arg,
)
from gcnback._core.llvm.build.body.atomics cimport atomic_access, atomic_bytes
from gcnback._core.llvm.build.body.blocks cimport emit, is_reachable
from gcnback._core.llvm.build.body.promises cimport assume_below, limit_in, stated_alias_tag
from gcnback._core.llvm.build.body.scalars cimport (
    FIRST_FREE_SPACE, cast_space, full_address, gather, memory_of, scatter,
)
from gcnback._core.llvm.build.state cimport MAX_OBJECT_BYTES, Builder, Kind, LateAlloca, Type, Value
from gcnback._core.llvm.build.types cimport (
    count_parts, lay_out, new_value, pointer_type, spell, stored_bytes, wrong_type,
)
from gcnback._core.llvm.build.vocabulary cimport StatedOrdering
from gcnback._core.llvm.intrinsics.amdgcn.buffers cimport load_fat, store_fat
from gcnback._core.llvm.intrinsics.amdgcn.gds cimport load_gds, store_gds
from gcnback._core.module.module cimport has_final_value
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    WIDEST_ACCESS = 128  # bytes


cdef void begin_access(
    Builder* b, Access* access, const Type* pointer, uint32_t alignment
) noexcept nogil:
    if Space.BUFFER_FAT < pointer.space < FIRST_FREE_SPACE:
        unsupported(b.dag.position, b.arena.format(
            "accesses to address space %u are not supported", pointer.space
        ))
    access.space = memory_of(pointer.space)
    if access.space != Space.BUFFER_FAT:
        access.align_log2 = trailing_zeros(alignment)


cdef inline bint is_constant_space(uint32_t space) noexcept nogil:
    return space == Space.CONSTANT or space == Space.CONSTANT32


cdef void check_writable(Builder* b, const Type* pointer) noexcept nogil:
    if is_constant_space(pointer.space):
        unsupported(b.dag.position, b.arena.format(
            "updating constant memory, here through a %s, is not supported", spell(b, pointer)
        ))


cdef Node* load_at(
    Builder* b, Node* address, uint64_t offset, uint32_t bytes, Access access
) noexcept nogil:
    if access.space == Space.BUFFER_FAT:
        return load_fat(b, address, offset, bytes, access)
    if access.space == Space.REGION:
        return load_gds(b, address, offset, bytes, access)
    if access.space == Space.CONSTANT32:
        address, access.space = full_address(b, address), Space.CONSTANT
    address = offset_by(b, address, offset, INBOUNDS)
    return accessing(emit(b, Op.LOAD, 8 * bytes, 1, &address), access, offset, bytes)


cdef void store_at(
    Builder* b, Node* address, uint64_t offset, Node* value, Access access
) noexcept nogil:
    cdef Node* args[2]
    if access.space == Space.BUFFER_FAT:
        store_fat(b, address, offset, value, access)
        return
    if access.space == Space.REGION:
        store_gds(b, address, offset, value, access)
        return
    if is_constant_space(access.space):  # It is undefined if the memory really is constant.
        address = full_address(b, address) if access.space == Space.CONSTANT32 else address
        access.space = Space.GLOBAL
    args[0], args[1] = offset_by(b, address, offset, INBOUNDS), value
    accessing(emit(b, Op.STORE, 0, 2, args), access, offset, value.bits // 8)


cdef Node* step_pointer(Builder* b, Node* pointer, Node* distance) noexcept nogil:
    if pointer.bits > 64:
        return with_fat_offset(b, pointer, step_pointer(b, fat_offset(b, pointer), distance))
    distance = resize(b.dag, Op.ZEXT, pointer.bits, distance)
    return make2(b.dag, Op.PTR_ADD, pointer.bits, pointer, distance, 0, INBOUNDS)


cdef void load_field(
    Builder* b, Node* address, uint64_t offset, const Type* type, Access access, Node** out
) noexcept nogil:
    cdef uint32_t bytes = stored_bytes(type), i, start
    cdef uint32_t count = (bytes + WIDEST_ACCESS - 1) // WIDEST_ACCESS
    cdef Node** chunks = b.arena.make[NodePointer](count)
    for i in range(count):
        start = i * WIDEST_ACCESS
        chunks[i] = load_at(
            b, address, offset + start, min(bytes - start, <uint32_t>WIDEST_ACCESS), access
        )
    scatter(b, chunks, type, out)


cdef void store_field(
    Builder* b, Node* address, uint64_t offset, const Type* type, Access access, Node** parts
) noexcept nogil:
    cdef uint32_t total = type.parts * type.scalar.bits, done = 0, bits
    while done < total:
        bits = min(total - done, 8U * WIDEST_ACCESS)
        chunk = resize(b.dag, Op.ZEXT, (bits + 7) // 8 * 8, gather(b, parts, done, bits))
        store_at(b, address, offset + done // 8, chunk, access)
        done += bits


cdef void load_whole(Builder* b, Node* address, Access access, Value value) noexcept nogil:
    for field in value.type.fields:
        load_field(b, address, field.offset, field.type, access, value.parts + field.first_part)


cdef void store_whole(Builder* b, Node* address, Access access, Value value) noexcept nogil:
    count_parts(b, value.type.parts)
    for field in value.type.fields:
        store_field(b, address, field.offset, field.type, access, value.parts + field.first_part)


cdef inline Access private_access(const Type* type) noexcept nogil:
    return Access(0, trailing_zeros(type.alignment), Space.PRIVATE, 0, 0, 0, 0)


cdef void load_private(Builder* b, Node* address, Value value) noexcept nogil:
    load_whole(b, address, private_access(value.type), value)


cdef void store_private(Builder* b, Node* address, Value value) noexcept nogil:
    store_whole(b, address, private_access(value.type), value)


# Loads and stores


cdef inline Access describe_access(
    Builder* b, const Stated* stated, const Type* pointer, const Type* type
) noexcept nogil:
    cdef Access access = Access(0, 0, 0, 0, 0, VOLATILE if stated.is_volatile else 0, 0)
    if not stated.order.ordering:
        begin_access(b, &access, pointer, stated.alignment or type.alignment)
        return access
    access.size = atomic_bytes(b, type)
    if not stated.alignment:
        invalid(b.dag.position, "an atomic load or store must state its 'align'")
    return atomic_access(b, stated, pointer, type)


cdef inline bint fold_load(Builder* b, Node* address, Value result) noexcept nogil:
    """Libraries choose their code by such constants, so these must fold at every level."""
    cdef uint64_t value = 0
    while address.op == Op.SPACE_CAST:
        address = arg(address, 0)
    if address.op != Op.ADDRESS or result.type.bits > 64:
        return False
    variable = &b.module.globals[address.imm]
    if not has_final_value(variable) or variable.data == NULL or variable.relocations.size or (
        variable.size != stored_bytes(result.type)
    ):
        return False
    memcpy(&value, variable.data, variable.size)
    result.parts[0] = constant(b.dag, result.type.bits, value)
    b.has_folded_load = True
    return True


cdef Value build_load(Builder* b, Type* type, Value pointer, const Stated* stated) noexcept nogil:
    result = new_value(b, type)
    check_pointer(b, "load", pointer)
    forbid_ordering(b, "a load", stated.order, StatedOrdering.RELEASE)
    forbid_ordering(b, "a load", stated.order, StatedOrdering.ACQ_REL)
    access = describe_access(b, stated, pointer.type, type)
    access.flags |= b.attached.access_flags | (INVARIANT if is_constant_space(access.space) else 0)
    if stated.order.ordering or stated.is_volatile:
        access.flags &= ~INVARIANT
    elif type.kind == Kind.INTEGER and fold_load(b, pointer.parts[0], result):
        return result
    before = b.block.body.last
    load_whole(b, pointer.parts[0], access, result)
    tag_accesses(b, before, access.space)
    if b.attached.range != NULL and b.attached.is_never_undefined and type.kind == Kind.INTEGER:
        if access.space != Space.PRIVATE:
            assume_below(b, result.parts[0], limit_in(b.attached.range))
    return result


cdef void build_store(Builder* b, Value value, Value pointer, const Stated* stated) noexcept nogil:
    check_pointer(b, "store", pointer)
    forbid_ordering(b, "a store", stated.order, StatedOrdering.ACQUIRE)
    forbid_ordering(b, "a store", stated.order, StatedOrdering.ACQ_REL)
    access = describe_access(b, stated, pointer.type, value.type)
    access.flags |= b.attached.access_flags & ~INVARIANT
    before = b.block.body.last
    store_whole(b, pointer.parts[0], access, value)
    tag_accesses(b, before, access.space)


cdef inline void tag_accesses(Builder* b, const Node* before, uint32_t space) noexcept nogil:
    """It tags those that follow `before`. What is on the stack is told apart by its object."""
    if b.attached.tbaa == NULL and b.attached.scopes == NULL and b.attached.excluded_scopes == NULL:
        return
    cdef uint32_t tag = stated_alias_tag(b) if space != Space.PRIVATE else 0
    n = b.block.body.last
    while n != before and n != NULL:
        if n.op in (Op.LOAD, Op.STORE):
            n.imm = access_fields(tag, 0)
        n = n.prev


# The stack


cdef Node* new_frame_object(
    Builder* b, uint64_t size, uint32_t alignment, uint32_t space
) noexcept nogil:
    if size > MAX_OBJECT_BYTES:
        unsupported(b.dag.position, b.arena.format(
            "a stack object of @%s is larger than the limit of %d bytes",
            b.dag.name, <int>MAX_OBJECT_BYTES,
        ))
    b.dag.frame.push(b.arena, FrameObject(max(<uint32_t>size, 1U), alignment, 0))
    return cast_space(b, leaf(b.dag, Op.FRAME, 32, b.dag.frame.size - 1), Space.PRIVATE, space)


cdef Node* save_stack(Builder* b, const Type* pointer) noexcept nogil:
    nothing = constant(b.dag, 32, 0)
    top = emit(b, Op.DYNAMIC_ALLOCA, 32, 1, &nothing)
    top.imm = 1
    return cast_space(b, top, Space.PRIVATE, pointer.space)


cdef void restore_stack(Builder* b, Value pointer) noexcept nogil:
    top = cast_space(b, pointer.parts[0], pointer.type.space, Space.PRIVATE)
    emit(b, Op.STACK_RESTORE, 0, 1, &top)


cdef Node* allocate(Builder* b, uint64_t size, Node* count, uint32_t alignment) noexcept nogil:
    """Outside the entry block it may run again, which is known only when the CFG is."""
    cdef uint64_t too_large = MAX_OBJECT_BYTES + 1
    cdef bint is_constant = count == NULL or count.op == Op.CONST
    size = min(size, too_large)
    if count != NULL and is_constant:
        size *= min(count.imm, too_large)
    if is_constant and b.label == b.entry or size >= too_large:
        return new_frame_object(b, size, alignment, Space.PRIVATE)
    bytes = constant(b.dag, 32, size)
    if not is_constant:
        bytes = binary(b.dag, Op.MUL, resize(b.dag, Op.ZEXT, 32, count), bytes)
    n = emit(b, Op.DYNAMIC_ALLOCA, 32, 1, &bytes)
    n.imm = alignment
    if is_constant:
        b.late_allocas.push(b.arena, LateAlloca(b.label, n))
    return n


cdef Value build_alloca(
    Builder* b, Type* type, Value count, uint32_t alignment, uint32_t space
) noexcept nogil:
    lay_out(b, type)
    if count.type != NULL and count.type.kind != Kind.INTEGER:
        wrong_type(b, "alloca", "an integer as its count", count.type)
    if space != Space.FLAT and space != Space.PRIVATE:
        invalid(b.dag.position, b.arena.format(
            "an 'alloca' belongs in addrspace(5), not addrspace(%u)", space
        ))
    result = new_value(b, pointer_type(b, space))
    cdef Node* times = count.parts[0] if count.type != NULL else NULL
    address = allocate(b, type.size, times, alignment or type.alignment)
    result.parts[0] = cast_space(b, address, Space.PRIVATE, space)
    return result


cdef void place_late_allocas(Builder* b) noexcept nogil:
    """One that runs at most once gets a fixed place in the frame."""
    for late in b.late_allocas:
        if is_reachable(b, late.label) and late.label.block.loop == NULL and not b.dag.irreducible:
            n = late.node
            replace(b.dag, n, new_frame_object(b, arg(n, 0).imm, n.imm, Space.PRIVATE))
