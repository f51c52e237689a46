from libc.stdint cimport uint32_t
from libc.string cimport strlen

from gcnback._core.dag.atomics cimport (
    after_update, atomic_kind, begin_retry_loop, end_retry_loop, is_trusted_in_memory,
)
from gcnback._core.dag.builder cimport binary, constant, convert, extract, icmp, select
from gcnback._core.dag.node cimport (
    COARSE_GRAINED, EQ, GE, MAY_FLUSH, ON_DEVICE, VOLATILE, Access, Atomic, Node, Op, Ordering,
    Scope,
)
from gcnback._core.llvm.build.body.blocks cimport add_block, emit
from gcnback._core.llvm.build.body.memory cimport (
    Order, Stated, accessing, begin_access, check_pointer, check_writable, forbid_ordering, load_at,
    with_fat_offset,
)
from gcnback._core.llvm.build.body.scalars cimport compute2, gather, scatter
from gcnback._core.llvm.build.metadata cimport fenced_memory
from gcnback._core.llvm.build.names cimport Name, is_named
from gcnback._core.llvm.build.state cimport (
    Builder, Kind, Type, Value, is_aggregate, is_float, shown,
)
from gcnback._core.llvm.build.types cimport (
    integer_type, new_parts, new_value, pair_type, spell, wrong_type,
)
from gcnback._core.llvm.build.vocabulary cimport (
    StatedOrdering, Update, as_atomic, as_float_update, as_ordering, as_scope, key_named,
    update_text,
)
from gcnback._core.llvm.intrinsics.amdgcn.buffers cimport exchange_fat, update_fat
from gcnback._core.llvm.intrinsics.amdgcn.gds cimport exchange_gds, update_gds
from gcnback._core.support.bits cimport is_power_of_two
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space
from gcnback._core.target.accesses cimport ACCESS_ROWS
from gcnback._core.target.isa.opcode cimport has_opcode


cdef Scope scope_named(Builder* b, Name name, uint32_t position) noexcept nogil:
    """A `-one-as` scope orders less than the plain one, which therefore serves for it."""
    cdef uint32_t extra = strlen("-one-as")
    cdef Name plain = name, suffix = Name(name.text + name.length - extra, extra, 0)
    if name.length > extra and is_named(&suffix, "-one-as"):
        plain.length -= extra
    cdef int scope = as_scope(key_named(&plain)) if name.length else <int>Scope.SYSTEM
    if scope < 0:
        invalid(position, b.arena.format("AMD GPUs have no scope '%s'", shown(b, &name)))
    return <Scope>scope


cdef uint32_t atomic_bytes(Builder* b, const Type* type) noexcept nogil:
    cdef uint32_t bits = 0 if is_aggregate(type) else type.parts * type.scalar.bits
    if bits < 8 or not is_power_of_two(bits):
        invalid(b.dag.position, b.arena.format("no access of %s can be atomic", spell(b, type)))
    if bits > 64:
        unsupported(b.dag.position, b.arena.format(
            "atomic accesses of %s are not supported: the widest has 64 bits", spell(b, type)
        ))
    return bits // 8


cdef Access atomic_access(
    Builder* b, const Stated* stated, const Type* pointer, const Type* type
) noexcept nogil:
    cdef Access access = Access(
        atomic_bytes(b, type), 0, 0, as_ordering(stated.order.ordering), stated.scope,
        VOLATILE if stated.is_volatile else 0, 0,
    )
    cdef uint32_t alignment = stated.alignment or access.size
    if alignment < access.size:
        unsupported(b.dag.position, b.arena.format(
            "an atomic access of %s with align %u is not supported", spell(b, type), alignment
        ))
    begin_access(b, &access, pointer, alignment)
    return access


cdef inline bint is_outside_dag(const Access* access) noexcept nogil:
    """The DAG's atomics do not reach this memory, so no pass expands what the hardware lacks."""
    return access.space == Space.BUFFER_FAT or access.space == Space.REGION


cdef void build_fence(Builder* b, Scope scope, Order order) noexcept nogil:
    forbid_ordering(b, "a fence", order, StatedOrdering.UNORDERED)
    forbid_ordering(b, "a fence", order, StatedOrdering.MONOTONIC)
    fence = emit(b, Op.FENCE, 0, 0, NULL)
    fence.access.scope, fence.access.ordering = scope, as_ordering(order.ordering)
    fence.access.flags = fenced_memory(b)


# Compare and swap


cdef Node* exchange_if(
    Builder* b, Node* address, Node* old, Node* new, Access access
) noexcept nogil:
    cdef Node* args[3]
    if access.space == Space.BUFFER_FAT:
        return exchange_fat(b, address, old, new, access)
    if access.space == Space.REGION:
        return exchange_gds(b, address, old, new, access)
    args[0], args[1], args[2] = address, old, new
    return accessing(emit(b, Op.CMPXCHG, new.bits, 3, args), access, 0, access.size)


cdef Ordering strongest(int a, int b) noexcept nogil:
    if a + b == Ordering.ACQUIRE + Ordering.RELEASE and min(a, b) == Ordering.ACQUIRE:
        return Ordering.ACQ_REL
    return <Ordering>max(a, b)


cdef Value build_cmpxchg(
    Builder* b, Value pointer, Value old, Value new, const Stated* stated, Order failure
) noexcept nogil:
    check_pointer(b, "cmpxchg", pointer)
    check_writable(b, pointer.type)
    if old.type.kind != Kind.INTEGER and old.type.kind != Kind.POINTER:
        wrong_type(b, "cmpxchg", "an integer or a pointer", old.type)
    if new.type != old.type:
        wrong_type(b, "cmpxchg", spell(b, old.type), new.type)
    forbid_ordering(b, "a cmpxchg", stated.order, StatedOrdering.UNORDERED)
    forbid_ordering(b, "a failed cmpxchg", failure, StatedOrdering.UNORDERED)
    forbid_ordering(b, "a failed cmpxchg", failure, StatedOrdering.RELEASE)
    forbid_ordering(b, "a failed cmpxchg", failure, StatedOrdering.ACQ_REL)
    access = atomic_access(b, stated, pointer.type, old.type)
    access.ordering = strongest(access.ordering, as_ordering(failure.ordering))
    result = new_value(b, pair_type(b, old.type, integer_type(b, 1)))
    address, expected = pointer.parts[0], old.parts[0]
    if access.size < 4 and is_outside_dag(&access):
        result.parts[0] = update_in_a_loop(b, Update.XCHG, address, new, expected, access)
    else:
        result.parts[0] = exchange_if(b, address, expected, new.parts[0], access)
    result.parts[1] = icmp(b.dag, EQ, result.parts[0], old.parts[0])
    return result


# Read, modify and write


cdef Node* updated(Builder* b, Update kind, const Type* scalar, Node* old, Node* n) noexcept nogil:
    if kind == Update.USUB_SAT:
        return binary(b.dag, Op.USUBSAT, old, n)
    if as_float_update(kind) < 0 and as_atomic(kind) >= 0:
        return after_update(b.dag, <Atomic>as_atomic(kind), old, n)
    if kind == Update.USUB_COND:
        return select(b.dag, icmp(b.dag, GE, old, n), binary(b.dag, Op.SUB, old, n), old)
    return compute2(b, <Op>as_float_update(kind), scalar, old, n, 0)


cdef Node* shift_in_dword(Builder* b, Node** address, Access* access) noexcept nogil:
    """Turns a narrow access into that of its dword. Gives the bit at which its bytes lie."""
    dag, offset = b.dag, extract(b.dag, address[0], 0, 32)
    aligned = binary(dag, Op.AND, offset, constant(dag, 32, ~3U))
    address[0] = aligned if address[0].bits == 32 else with_fat_offset(b, address[0], aligned)
    access.size, access.align_log2 = 4, 2
    return binary(dag, Op.SHL, binary(dag, Op.XOR, offset, aligned), constant(dag, 32, 3))


cdef Node* update_in_a_loop(
    Builder* b, Update kind, Node* address, Value operand, Node* expected, Access access
) noexcept nogil:
    """This is for the updates that the DAG's `atomic` cannot express: those that it has no name
    for, most of those on vectors and bfloats, and those outside its reach. Unless `expected` is
    NULL, any other old value stays."""
    cdef Node** parts = new_parts(b, operand.type)
    cdef uint32_t bits = 8 * access.size, i
    dag, shift = b.dag, constant(b.dag, 32, 0)
    if bits < 32 and is_outside_dag(&access):
        shift = shift_in_dword(b, &address, &access)
    cdef Access first_look = access
    first_look.ordering = Ordering.MONOTONIC
    guess = load_at(b, address, 0, access.size, first_look)
    loop, done = add_block(b, b.label), add_block(b, b.label)
    whole = begin_retry_loop(dag, b.block, loop, guess)
    b.block = loop
    old = extract(dag, binary(dag, Op.LSHR, whole, shift), 0, bits)
    scatter(b, &old, operand.type, parts)
    for i in range(operand.type.parts):
        parts[i] = updated(b, kind, operand.type.scalar, parts[i], operand.parts[i])
    new = gather(b, parts, 0, bits)
    if expected != NULL:
        new = select(dag, icmp(dag, EQ, old, expected), new, old)
    if bits < whole.bits:
        change = convert(dag, Op.ZEXT, whole.bits, binary(dag, Op.XOR, old, new))
        new = binary(dag, Op.XOR, whole, binary(dag, Op.SHL, change, shift))
    found = exchange_if(b, address, whole, new, access)
    end_retry_loop(dag, whole, guess, found, done)
    b.block = done
    return extract(dag, binary(dag, Op.LSHR, found, shift), 0, bits)


cdef Node* update_at_once(
    Builder* b, int atomic, Node* address, Node* data, Access access
) noexcept nogil:
    """Gives NULL if that takes a loop."""
    cdef Node* args[2]
    if atomic < 0 or access.size < 4 and is_outside_dag(&access):
        return NULL
    if access.space == Space.REGION:
        return update_gds(b, address, atomic, data, access)
    if access.space == Space.BUFFER_FAT:
        opcode = buffer_opcode(b, <Atomic>atomic, &access)
        return update_fat(b, address, opcode, data, access) if opcode else <Node*>NULL
    args[0], args[1] = address, data
    old = accessing(emit(b, Op.ATOMIC, data.bits, 2, args), access, 0, access.size)
    old.imm = atomic
    return old


cdef int atomic_for(Update kind, const Type* type) noexcept nogil:
    """The member of Atomic that does this update, or -1."""
    if as_float_update(kind) < 0 or type.kind == Kind.FLOAT:
        return as_atomic(kind)
    if kind != Update.FADD or type.parts != 2 or type.scalar.bits != 16:
        return -1
    return Atomic.ATOMIC_PK_BFADD if type.scalar.kind == Kind.BFLOAT else Atomic.ATOMIC_PK_FADD


cdef uint32_t buffer_opcode(Builder* b, Atomic atomic, const Access* access) noexcept nogil:
    """Gives 0 where a loop must do the update."""
    cdef uint32_t op = ACCESS_ROWS[atomic_kind(atomic, access.size)].buffer
    return op if has_opcode(b.dag.target, op) and is_trusted_in_memory(b.dag, atomic, access) else 0


cdef void update(
    Builder* b, Update kind, Node* address, Value operand, Access access, Node** out
) noexcept nogil:
    cdef bint on_floats = as_float_update(kind) >= 0
    if on_floats and not is_float(operand.type):
        wrong_type(b, update_text(kind), "floats", operand.type)
    if not on_floats and kind != Update.XCHG and operand.type.kind != Kind.INTEGER:
        wrong_type(b, update_text(kind), "an integer", operand.type)
    if kind == Update.XCHG and operand.type.kind == Kind.VECTOR:
        wrong_type(b, "xchg", "a scalar", operand.type)
    access.flags |= b.attached.access_flags & (ON_DEVICE | COARSE_GRAINED | MAY_FLUSH)
    data = gather(b, operand.parts, 0, 8 * access.size)
    old = update_at_once(b, atomic_for(kind, operand.type), address, data, access)
    if old == NULL:
        old = update_in_a_loop(b, kind, address, operand, NULL, access)
    scatter(b, &old, operand.type, out)


cdef void update_as_intrinsic(
    Builder* b, Update kind, Value pointer, Value operand, Ordering ordering, Node** out
) noexcept nogil:
    cdef Access access = Access(0, 0, 0, ordering, Scope.AGENT, 0, 0)
    access.flags = ON_DEVICE | COARSE_GRAINED | MAY_FLUSH  # they named an instruction
    access.size = atomic_bytes(b, operand.type)
    check_writable(b, pointer.type)
    begin_access(b, &access, pointer.type, access.size)
    update(b, kind, pointer.parts[0], operand, access, out)


cdef Value build_atomicrmw(
    Builder* b, Update kind, Value pointer, Value operand, const Stated* stated
) noexcept nogil:
    check_pointer(b, "atomicrmw", pointer)
    check_writable(b, pointer.type)
    forbid_ordering(b, "an atomicrmw", stated.order, StatedOrdering.UNORDERED)
    result = new_value(b, operand.type)
    access = atomic_access(b, stated, pointer.type, operand.type)
    update(b, kind, pointer.parts[0], operand, access, result.parts)
    return result
