"""A flat access takes a 64-bit address, waits on two counters, and hides its object from SROA.
Front ends cast every pointer to flat all the same.

This is the inference of LLVM's InferAddressSpaces: a flat pointer has a space if all the casts that
it can come from are from that space. Spaces spread through offsets, selects and phis, starting
from the optimistic guess that any will do. Each such pointer then gets a twin in its own space.

An access may always use the twin, because it must lie in the object that the pointer came from.
The pointer's value is another matter. With an LDS array at address 0,

    p = ptr_add (space_cast array), -4

borrows from the high half, which the 32-bit twin does not. So a flat phi gives way to a cast of its
twin only if every step on the way to it is inbounds.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.builder cimport (
    append_arg, extract, make, make2, new_phi, remove_dead_nodes, replace, select, set_arg, undef,
)
from gcnback._core.dag.immediates cimport cast_between, cast_source, cast_target
from gcnback._core.dag.node cimport INBOUNDS, Node, Op, arg, derive_from, has_made
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    UNDECIDED = 0xFF  # Any space would do so far.

cdef struct Pointer:
    Node* narrowed  # This is its twin, in its own space.
    uint8_t space
    uint8_t is_listed
    uint8_t is_entered
    uint8_t may_stray  # It may point outside its object.

cdef struct Inference:
    Dag* dag
    Vec[Node*] roots  # These are the flat accesses, and the casts from flat.
    Vec[Node*] pointers  # The roots' addresses come from these. A pure one follows its operands.
    Vec[Node*] work
    Pointer* of  # It is indexed by node id.


cdef int infer_spaces(Dag* dag) noexcept nogil:
    if not has_cast(dag):
        return 0
    cdef Inference* inference = dag.arena.make[Inference]()
    inference.dag = dag
    for n in dag.nodes:
        if takes_flat_pointer(n):
            inference.roots.push(dag.arena, n)
    if inference.roots.size == 0:
        return 0
    inference.of = dag.arena.make[Pointer](dag.node_count)
    list_pointers(inference)
    propagate(inference)
    find_strays(inference)
    narrow_pointers(inference)
    count = rewrite_users(inference)
    if count and dag.frame.size:
        remove_dead_nodes(dag)  # SROA would take an unused cast for an escape.
    return count


cdef bint has_cast(Dag* dag) noexcept nogil:
    if has_made(dag, Op.SPACE_CAST):
        for n in dag.nodes:
            if n.op == Op.SPACE_CAST and n.uses.size:
                return True
    return False


cdef inline bint takes_flat_pointer(const Node* n) noexcept nogil:
    if n.op in (Op.LOAD, Op.STORE, Op.ATOMIC, Op.CMPXCHG):
        return n.access.space == Space.FLAT
    return n.op == Op.SPACE_CAST and cast_source(n) == Space.FLAT


cdef inline uint32_t first_source(const Node* n) noexcept nogil:
    return n.op == Op.SELECT


cdef inline uint32_t sources_end(const Node* n) noexcept nogil:
    """The operands from first_source up to this one are the pointers that it derives from."""
    return n.arity if n.op in (Op.SELECT, Op.PHI) else n.op == Op.PTR_ADD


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
    while done < inference.pointers.size:
        n = inference.pointers[done]
        done += 1
        for i in range(n.arity if n.op == Op.PHI else 0):
            list_with_sources(inference, arg(n, i))


cdef uint8_t origin_space(const Node* n) noexcept nogil:
    if n.op == Op.SPACE_CAST and cast_target(n) == Space.FLAT:
        return cast_source(n)
    return <uint8_t>UNDECIDED if n.op == Op.UNDEF else <uint8_t>Space.FLAT


cdef void lower_to(Inference* inference, Node* n, uint8_t space) noexcept nogil:
    """Each pointer falls at most twice: to one space, then to flat."""
    pointer = &inference.of[n.id]
    if space != pointer.space and pointer.space != Space.FLAT:
        pointer.space = space if pointer.space == UNDECIDED else <uint8_t>Space.FLAT
        inference.work.push(inference.dag.arena, n)


cdef void propagate(Inference* inference) noexcept nogil:
    for n in inference.pointers:
        if sources_end(n) == 0:
            lower_to(inference, n, origin_space(n))
    while inference.work.size:
        n = inference.work.pop()
        for use in n.uses:
            user = use.user
            if inference.of[user.id].is_listed and use < user.args + sources_end(user):
                lower_to(inference, user, inference.of[n.id].space)


cdef inline bint has_space(const Pointer* pointer) noexcept nogil:
    return pointer.space != UNDECIDED and pointer.space != Space.FLAT


cdef void find_strays(Inference* inference) noexcept nogil:
    """A pointer of 64 bits has the same value as its twin wherever it points."""
    for n in inference.pointers:
        if n.op == Op.PTR_ADD and not n.flags & INBOUNDS:
            mark_stray(inference, n)
    while inference.work.size:
        for use in inference.work.pop().uses:
            if use < use.user.args + sources_end(use.user):
                mark_stray(inference, use.user)


cdef void mark_stray(Inference* inference, Node* n) noexcept nogil:
    pointer = &inference.of[n.id]
    if pointer.is_listed and not pointer.may_stray and pointer_bits(pointer.space) < 64:
        pointer.may_stray = True
        inference.work.push(inference.dag.arena, n)


cdef Node* narrowed(Inference* inference, const Node* n, uint32_t bits) noexcept nogil:
    known = inference.of[n.id].narrowed
    return known if known != NULL else undef(inference.dag, bits)


cdef Node* narrow(Inference* inference, Node* n, uint32_t bits) noexcept nogil:
    dag = inference.dag
    derive_from(dag, n)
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
        if n.op == Op.PHI and phi != NULL:
            for i in range(n.arity):
                append_arg(inference.dag, phi, narrowed(inference, arg(n, i), phi.bits))


cdef int rewrite_users(Inference* inference) noexcept nogil:
    """Replacing may merge nodes, so it waits until the table has been read."""
    cdef Vec[Node*]* swaps = &inference.work
    cdef uint32_t i
    cdef int count = 0
    dag = inference.dag
    for n in inference.roots:
        pointer = &inference.of[arg(n, 0).id]
        if not has_space(pointer):
            continue
        if n.op != Op.SPACE_CAST:
            set_arg(dag, n, 0, pointer.narrowed)
            n.access.space = pointer.space
        elif cast_target(n) == pointer.space:
            swaps.push(dag.arena, n)
            swaps.push(dag.arena, pointer.narrowed)
        else:
            continue
        count += 1
    for n in inference.pointers:  # A comparison would otherwise keep a second phi alive.
        pointer = &inference.of[n.id]
        if n.op == Op.PHI and has_space(pointer) and not pointer.may_stray:
            swaps.push(dag.arena, n)
            to_flat = cast_between(pointer.space, Space.FLAT)
            cast = make(dag, Op.SPACE_CAST, 64, 1, &pointer.narrowed, to_flat, 0)
            swaps.push(dag.arena, cast)
            count += 1
    for i in range(swaps.size // 2):
        replace(dag, swaps[0][2 * i], swaps[0][2 * i + 1])
    return count
