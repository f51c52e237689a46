from libc.stdint cimport uint32_t
from libc.string cimport strlen

from gcnback._core.dag.atomics cimport (
    after_update, atomic_kind, begin_retry_loop, end_retry_loop, is_trusted_in_memory,
)
from gcnback._core.dag.builder cimport binary, icmp, select
from gcnback._core.dag.node cimport (
    COARSE_GRAINED, EQ, GE, MAY_FLUSH, ON_DEVICE, VOLATILE, Access, Atomic, Node, Op, Ordering,
    Scope,
)
from gcnback._core.llvm.build.body.blocks cimport add_block, emit
from gcnback._core.llvm.build.body.memory cimport (
    Order, Stated, accessing, begin_access, begin_any_access, check_pointer, check_writable,
    forbid_ordering, load_at,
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
from gcnback._core.llvm.intrinsics.amdgcn.gds cimport update_gds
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
    begin_any_access(b, &access, pointer, alignment)
    return access


cdef void check_update(Builder* b, const Access* access) noexcept nogil:
    if access.space == Space.BUFFER_FAT and access.size < 4:
        unsupported(b.dag.position, "an atomic update through a fat pointer needs 32 or 64 bits")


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
    check_update(b, &access)
    result = new_value(b, pair_type(b, old.type, integer_type(b, 1)))
    result.parts[0] = exchange_if(b, pointer.parts[0], old.parts[0], new.parts[0], access)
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


cdef Node* update_in_a_loop(
    Builder* b, Update kind, Node* address, Value operand, Access access
) noexcept nogil:
    """This is for the updates that the DAG's `atomic` cannot express: those that it has no name
    for, most of those on vectors and bfloats, and some through fat pointers."""
    cdef Access first_look = access
    cdef Node** parts = new_parts(b, operand.type)
    cdef uint32_t i
    first_look.ordering = Ordering.MONOTONIC
    guess = load_at(b, address, 0, access.size, first_look)
    loop, done = add_block(b, b.label), add_block(b, b.label)
    old = begin_retry_loop(b.dag, b.block, loop, guess)
    b.block = loop
    scatter(b, &old, operand.type, parts)
    for i in range(operand.type.parts):
        parts[i] = updated(b, kind, operand.type.scalar, parts[i], operand.parts[i])
    found = exchange_if(b, address, old, gather(b, parts, 0, old.bits), access)
    end_retry_loop(b.dag, old, guess, found, done)
    b.block = done
    return found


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
    cdef int atomic = atomic_for(kind, operand.type)
    cdef Node* args[2]
    if on_floats and not is_float(operand.type):
        wrong_type(b, update_text(kind), "floats", operand.type)
    if not on_floats and kind != Update.XCHG and operand.type.kind != Kind.INTEGER:
        wrong_type(b, update_text(kind), "an integer", operand.type)
    if kind == Update.XCHG and operand.type.kind == Kind.VECTOR:
        wrong_type(b, "xchg", "a scalar", operand.type)
    check_update(b, &access)
    access.flags |= b.attached.access_flags & (ON_DEVICE | COARSE_GRAINED | MAY_FLUSH)
    if atomic < 0:
        old = update_in_a_loop(b, kind, address, operand, access)
    elif access.space != Space.BUFFER_FAT:
        args[0], args[1] = address, gather(b, operand.parts, 0, 8 * access.size)
        old = accessing(emit(b, Op.ATOMIC, args[1].bits, 2, args), access, 0, access.size)
        old.imm = atomic
    elif (opcode := buffer_opcode(b, <Atomic>atomic, &access)):
        old = update_fat(b, address, opcode, gather(b, operand.parts, 0, 8 * access.size), access)
    else:
        old = update_in_a_loop(b, kind, address, operand, access)
    scatter(b, &old, operand.type, out)


cdef void update_as_intrinsic(
    Builder* b, Update kind, Value pointer, Value operand, Node** out
) noexcept nogil:
    cdef Access access = Access(0, 0, 0, Ordering.SEQ_CST, Scope.AGENT, 0, 0)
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
    if pointer.type.space == Space.REGION and stated.order.ordering == StatedOrdering.MONOTONIC:
        update_gds(b, kind, pointer.parts[0], operand, result.parts)
    else:
        access = atomic_access(b, stated, pointer.type, operand.type)
        update(b, kind, pointer.parts[0], operand, access, result.parts)
    return result
