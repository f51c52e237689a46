"""A flat access takes a 64-bit address, waits on two counters, and hides its object from SROA.
Front ends cast every pointer to flat all the same.

This is the inference of LLVM's InferAddressSpaces: a flat pointer has a space if all the casts that
it can come from are from that space. Spaces spread through offsets, selects and phis, starting
from the optimistic guess that any will do. Each such pointer then gets a twin in its own space.

What the host has made is global: an argument, or a pointer in memory that the launch has not
written. That holds even if it went through an alloca as another type, and so has no cast.

An access may always use the twin, because it must lie in the object that the pointer came from.
The pointer's value is another matter. With an LDS array at address 0,

    p = ptr_add (space_cast array), -4

borrows from the high half, which the 32-bit twin does not. So a flat phi gives way to a cast of its
twin only if every step on the way to it is inbounds.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.builder cimport (
    append_arg, constant, extract, icmp, make, make2, new_phi, remove_dead_nodes, replace, select,
    set_arg, undef,
)
from gcnback._core.dag.immediates cimport cast_between, cast_source, cast_target, predicate_of
from gcnback._core.dag.node cimport (
    EQ, INBOUNDS, NE, ORDERED, Node, Op, arg, derive_from, has_made, is_const,
)
from gcnback._core.dag.opt.memory.invariant_loads cimport find_invariant_loads
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport ones
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    UNDECIDED = 0xFF  # Any space would do so far.

# These spread from a pointer to all that derive from it.
cdef enum Mark:
    MAY_STRAY = 1  # It may point outside its object.
    FROM_CAST = 2  # Otherwise it is its own twin.
    MAY_BE_NULL = 4

cdef struct Pointer:
    Node* narrowed  # This is its twin, in its own space.
    uint8_t space
    uint8_t is_listed
    uint8_t is_entered
    uint8_t marks
    uint8_t is_from_host

cdef struct Inference:
    Dag* dag
    Vec[Node*] roots  # These are the flat accesses, the casts from flat, and comparisons.
    Vec[Node*] pointers  # The roots' addresses come from these. A pure one follows its operands.
    Vec[Node*] work
    Pointer* of  # It is indexed by node id.


cdef int infer_spaces(Dag* dag) noexcept nogil:
    inference = find_roots(dag, has_cast(dag))
    return infer(inference) if inference != NULL else 0


cdef int infer_spaces_of_loaded_pointers(Dag* dag) noexcept nogil:
    inference = find_roots(dag, False)
    if inference == NULL:
        return 0
    cdef Vec[Node*] loads = find_invariant_loads(dag)
    for load in loads:
        inference.of[load.id].is_from_host = True
    return infer(inference)


cdef Inference* find_roots(Dag* dag, bint takes_values) noexcept nogil:
    """It gives NULL if there is none."""
    cdef Inference* inference = dag.arena.make[Inference]()
    inference.dag = dag
    for block in dag.blocks:
        for n in block.body:
            if is_access(n) and n.access.space == Space.FLAT:
                inference.roots.push(dag.arena, n)
    for n in dag.nodes.items[:dag.nodes.size if takes_values else 0]:
        if n.op == Op.SPACE_CAST and cast_source(n) == Space.FLAT or compares_pointers(n):
            inference.roots.push(dag.arena, n)
    if inference.roots.size == 0:
        return NULL
    inference.of = dag.arena.make[Pointer](dag.node_count)
    return inference


cdef int infer(Inference* inference) noexcept nogil:
    list_pointers(inference)
    propagate(inference)
    spread_marks(inference)
    narrow_pointers(inference)
    count = rewrite_users(inference)
    if count and inference.dag.frame.size:
        remove_dead_nodes(inference.dag)  # SROA would take an unused cast for an escape.
    return count


cdef bint has_cast(Dag* dag) noexcept nogil:
    if has_made(dag, Op.SPACE_CAST):
        for n in dag.nodes:
            if n.op == Op.SPACE_CAST and n.uses.size:
                return True
    return False


cdef inline bint is_access(const Node* n) noexcept nogil:
    return n.op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG)


cdef inline bint compares_pointers(const Node* n) noexcept nogil:
    return n.op == Op.ICMP and arg(n, 0).bits == 64 and (
        arg(n, 0).op in (Op.SPACE_CAST, Op.PTR_ADD, Op.PHI, Op.SELECT)
    )


cdef inline uint32_t first_source(const Node* n) noexcept nogil:
    return n.op == Op.SELECT


cdef inline uint32_t sources_end(const Node* n) noexcept nogil:
    """The operands from first_source up to this one are the pointers that it derives from."""
    if n.op in (Op.SELECT, Op.PHI):
        return n.arity
    return n.op == Op.PTR_ADD and arg(n, 0).op != Op.CONST  # An offset from null is any address.


cdef inline uint32_t pointer_bits(uint32_t space) noexcept nogil:
    return 64 if space in (Space.FLAT, Space.GLOBAL, Space.CONSTANT) else 32


cdef void list_with_sources(Inference* inference, Node* root) noexcept nogil:
    """Stops at phis, whose operands list_pointers takes later."""
    cdef uint32_t i
    arena, stack = inference.dag.arena, &inference.work
    stack.push(arena, root)
    while stack.size:
        n = stack.back()
        pointer = &inference.of[n.id]
        if not pointer.is_entered and n.op != Op.PHI:
            pointer.is_entered = True
            for i in range(first_source(n), sources_end(n)):
                stack.push(arena, arg(n, i))
            continue
        stack.pop()
        if not pointer.is_listed:
            pointer.is_listed, pointer.space = True, UNDECIDED
            inference.pointers.push(arena, n)


cdef void list_pointers(Inference* inference) noexcept nogil:
    cdef uint32_t done = 0, i
    for root in inference.roots:
        list_with_sources(inference, arg(root, 0))
        if root.op == Op.ICMP:
            list_with_sources(inference, arg(root, 1))
    while done < inference.pointers.size:
        n = inference.pointers[done]
        done += 1
        for i in range(n.arity if n.op == Op.PHI else 0):
            list_with_sources(inference, arg(n, i))


cdef inline bint is_cast_to_flat(const Node* n) noexcept nogil:
    return n.op == Op.SPACE_CAST and cast_target(n) == Space.FLAT


cdef uint8_t origin_space(const Inference* inference, const Node* n) noexcept nogil:
    if is_cast_to_flat(n):
        return cast_source(n)
    if n.op == Op.UNDEF or is_const(n, 0):
        return UNDECIDED
    if n.op in (Op.ARGUMENT, Op.ADDRESS, Op.SPACE_CAST):
        return Space.GLOBAL
    if n.op == Op.EXTRACT:
        n = arg(n, 0)
    if inference.of[n.id].is_from_host or n.op == Op.LOAD and n.access.space == Space.CONSTANT:
        return Space.GLOBAL
    return Space.FLAT


cdef uint8_t meet(uint8_t a, uint8_t b) noexcept nogil:
    if a == b or a == UNDECIDED or b == UNDECIDED:
        return min(a, b)
    if a in (Space.GLOBAL, Space.CONSTANT) and b in (Space.GLOBAL, Space.CONSTANT):
        return Space.GLOBAL
    return Space.FLAT


cdef void lower_to(Inference* inference, Node* n, uint8_t space) noexcept nogil:
    """Each pointer falls at most three times: to one space, from constant to global, to flat."""
    pointer = &inference.of[n.id]
    if (space := meet(space, pointer.space)) != pointer.space:
        pointer.space = space
        inference.work.push(inference.dag.arena, n)


cdef void propagate(Inference* inference) noexcept nogil:
    for n in inference.pointers:
        if sources_end(n) == 0:
            lower_to(inference, n, origin_space(inference, n))
    while inference.work.size:
        n = inference.work.pop()
        for use in n.uses:
            user = use.user
            if inference.of[user.id].is_listed and use < user.args + sources_end(user):
                lower_to(inference, user, inference.of[n.id].space)


cdef inline bint has_space(const Pointer* pointer) noexcept nogil:
    return pointer.space != UNDECIDED and pointer.space != Space.FLAT


cdef uint8_t own_marks(const Inference* inference, const Node* n) noexcept nogil:
    """A pointer of 64 bits has the same value as its twin wherever it points."""
    if n.op == Op.PTR_ADD and not n.flags & INBOUNDS:
        return <uint8_t>MAY_STRAY if pointer_bits(inference.of[n.id].space) < 64 else 0
    if n.op == Op.CONST:
        return MAY_BE_NULL
    return <uint8_t>FROM_CAST if is_cast_to_flat(n) else 0


cdef void spread_marks(Inference* inference) noexcept nogil:
    for n in inference.pointers:
        add_marks(inference, n, own_marks(inference, n))
    while inference.work.size:
        n = inference.work.pop()
        for use in n.uses:
            if use < use.user.args + sources_end(use.user):
                add_marks(inference, use.user, inference.of[n.id].marks)


cdef void add_marks(Inference* inference, Node* n, uint8_t marks) noexcept nogil:
    pointer = &inference.of[n.id]
    if pointer.is_listed and marks & ~pointer.marks:
        pointer.marks |= marks
        inference.work.push(inference.dag.arena, n)


cdef Node* narrowed(Inference* inference, const Node* n, uint32_t bits) noexcept nogil:
    """One that has no space is null or undefined. In the narrow spaces, null is all ones."""
    pointer = &inference.of[n.id]
    if pointer.narrowed != NULL:
        return pointer.narrowed
    if not pointer.marks & MAY_BE_NULL:
        return undef(inference.dag, bits)
    return constant(inference.dag, bits, ones(32) if bits == 32 else 0)


cdef Node* narrow(Inference* inference, Node* n, uint32_t bits) noexcept nogil:
    dag = inference.dag
    derive_from(dag, n)
    if not inference.of[n.id].marks & FROM_CAST:
        return n
    if n.op == Op.SPACE_CAST:
        return arg(n, 0)
    if n.op == Op.PHI:
        return new_phi(dag, n.block, bits)
    if n.op == Op.SELECT:
        yes, no = narrowed(inference, arg(n, 1), bits), narrowed(inference, arg(n, 2), bits)
        return select(dag, arg(n, 0), yes, no)
    base, offset = narrowed(inference, arg(n, 0), bits), extract(dag, arg(n, 1), 0, bits)
    return make2(dag, Op.PTR_ADD, bits, base, offset, 0, n.flags if n.flags & INBOUNDS else 0)


cdef void narrow_pointers(Inference* inference) noexcept nogil:
    cdef uint32_t i
    for n in inference.pointers:
        pointer = &inference.of[n.id]
        if has_space(pointer):
            pointer.narrowed = narrow(inference, n, pointer_bits(pointer.space))
    for n in inference.pointers:
        phi = inference.of[n.id].narrowed
        if n.op == Op.PHI and phi != NULL and phi != n:
            for i in range(n.arity):
                append_arg(inference.dag, phi, narrowed(inference, arg(n, i), phi.bits))


cdef Node* narrowed_comparison(Inference* inference, Node* n) noexcept nogil:
    """It gives NULL unless both sides stay within one narrow space."""
    x, y = &inference.of[arg(n, 0).id], &inference.of[arg(n, 1).id]
    cdef uint32_t marks = x.marks | y.marks, predicate = predicate_of(n) & ORDERED
    if meet(x.space, y.space) not in (Space.LDS, Space.PRIVATE) or marks & MAY_STRAY:
        return NULL
    if marks & MAY_BE_NULL and predicate not in (EQ, NE):
        return NULL
    derive_from(inference.dag, n)
    left = narrowed(inference, arg(n, 0), 32)
    return icmp(inference.dag, predicate, left, narrowed(inference, arg(n, 1), 32))


cdef bint plan_swap(Inference* inference, Node* old, Node* new) noexcept nogil:
    if new != NULL:
        inference.work.push(inference.dag.arena, old)
        inference.work.push(inference.dag.arena, new)
    return new != NULL


cdef bint rewrite_root(Inference* inference, Node* n) noexcept nogil:
    pointer = &inference.of[arg(n, 0).id]
    if n.op == Op.ICMP:
        return plan_swap(inference, n, narrowed_comparison(inference, n))
    if not has_space(pointer):
        return False
    if n.op == Op.SPACE_CAST:
        return cast_target(n) == pointer.space and plan_swap(inference, n, pointer.narrowed)
    set_arg(inference.dag, n, 0, pointer.narrowed)
    n.access.space = pointer.space
    return True


cdef bint retire_phi(Inference* inference, Node* phi) noexcept nogil:
    """Its other users would otherwise keep it alive beside its twin."""
    pointer = &inference.of[phi.id]
    if not has_space(pointer) or pointer.marks & (MAY_STRAY | FROM_CAST) != FROM_CAST:
        return False
    to_flat = cast_between(pointer.space, Space.FLAT)
    cast = make(inference.dag, Op.SPACE_CAST, 64, 1, &pointer.narrowed, to_flat, 0)
    return plan_swap(inference, phi, cast)


cdef int rewrite_users(Inference* inference) noexcept nogil:
    """Replacing may merge nodes, so it waits until the table has been read."""
    cdef uint32_t i
    cdef int count = 0
    for n in inference.roots:
        count += rewrite_root(inference, n)
    for n in inference.pointers:
        count += n.op == Op.PHI and retire_phi(inference, n)
    for i in range(inference.work.size // 2):
        replace(inference.dag, inference.work[2 * i], inference.work[2 * i + 1])
    return count
