"""This is alias analysis by address spaces and underlying objects, as in LLVM's BasicAA.

Two accesses with one base are compared by their offsets. Otherwise they are apart if they are in
different memories, or if their origins are distinct objects. An origin is found by a bounded search
through offsets, casts, selects and phis. A pointer that is loaded, or made by int_to_ptr, has none,
and may reach anything. Last come the front end's promises: types, and alias scopes.
"""
from libc.stdint cimport uint64_t

from gcnback._core.dag.immediates cimport alias_tag, scope_instance
from gcnback._core.dag.known_bits cimport low_zeros
from gcnback._core.dag.node cimport INVARIANT, READONLY, arg
from gcnback._core.module.alias_tags cimport AccessType, ScopeList
from gcnback._core.support.bits cimport signed_value
from gcnback._core.target.abi.kernel cimport Input, Space

cdef enum:
    MOST_VISITS = 128  # One search for an origin visits no more nodes.
    USUAL_STEPS = 3  # An address with no more offsets than this needs no search.
    WIDEST_STRIDE_LOG2 = 16


cdef Aliases* new_aliases(Dag* dag) noexcept nogil:
    cdef Aliases* aliases = dag.arena.make[Aliases]()
    aliases.dag = dag
    return aliases


cdef inline bint is_origin(const Node* n) noexcept nogil:
    return n.op in (Op.ARGUMENT, Op.FRAME, Op.ADDRESS, Op.FORMAL)


cdef inline void visit(Aliases* aliases, Node* n) noexcept nogil:
    if aliases.provenance[n.id].search != aliases.search:
        aliases.provenance[n.id].search = aliases.search
        aliases.visited.push(aliases.dag.arena, n)


cdef Node* search_origin(Aliases* aliases, Node* pointer) noexcept nogil:
    cdef Node* origin = NULL
    cdef uint32_t done = 0, i
    visit(aliases, pointer)
    while done < aliases.visited.size:
        n = aliases.visited[done]
        done += 1
        if aliases.visited.size > MOST_VISITS:
            return NULL
        if aliases.provenance[n.id].is_known or is_origin(n):
            found = aliases.provenance[n.id].origin if aliases.provenance[n.id].is_known else n
            if found == NULL or origin != NULL and origin != found:
                return NULL
            origin = found
        elif n.op in (Op.PTR_ADD, Op.SPACE_CAST):
            visit(aliases, arg(n, 0))
        elif n.op in (Op.SELECT, Op.PHI) and n.arity <= MOST_VISITS:
            for i in range(n.op == Op.SELECT, n.arity):
                visit(aliases, arg(n, i))
        else:
            return NULL
    return origin


cdef Node* origin_of(Aliases* aliases, Node* pointer) noexcept nogil:
    cdef uint32_t _
    for _ in range(USUAL_STEPS):  # Nearly every address is this simple.
        if pointer.op == Op.PTR_ADD:
            pointer = arg(pointer, 0)
    if is_origin(pointer):
        return pointer
    aliases.provenance.resize(aliases.dag.arena, aliases.dag.node_count)
    aliases.search += 1
    aliases.visited.size = 0
    origin = search_origin(aliases, pointer)
    aliases.provenance[pointer.id] = Provenance(origin, True, 0)
    return origin


cdef Location locate(Aliases* aliases, const Node* n) noexcept nogil:
    cdef int64_t offset = 0
    base = arg(n, 0)
    if base.op == Op.PTR_ADD and arg(base, 1).op == Op.CONST:
        base, offset = arg(base, 0), signed_value(arg(base, 1).imm, base.bits)
    cdef Location at = Location(
        base, origin_of(aliases, base), offset, n.access.size, n.access.space, NULL, 0, n.block
    )
    if n.imm and n.op in (Op.LOAD, Op.STORE):
        at.tag, at.instance = aliases.dag.program.alias_tags[alias_tag(n)], scope_instance(n)
    return at


cdef inline uint32_t memory_of(uint32_t space) noexcept nogil:
    return <uint32_t>Space.GLOBAL if space in (Space.CONSTANT, Space.CONSTANT32) else space


cdef bint is_own_object(Dag* dag, const Node* origin) noexcept nogil:
    """All the declarations of dynamic LDS name the same bytes."""
    if origin.op == Op.ADDRESS:
        return dag.module.globals[origin.imm].size != 0
    return origin.op == Op.FRAME


cdef bint are_distinct(Dag* dag, const Node* a, const Node* b) noexcept nogil:
    if a == NULL or b == NULL or a == b:
        return False
    if is_noalias(a) or is_noalias(b) or a.op == Op.FRAME or b.op == Op.FRAME:
        return True
    return a.op == b.op and (is_own_object(dag, a) or is_own_object(dag, b))


cdef bint may_overlap(Aliases* aliases, const Location* a, const Location* b) noexcept nogil:
    if differ_by_constant(a, b):
        distance = signed_value(<uint64_t>b.offset - <uint64_t>a.offset, a.base.bits)
        return -<int64_t>b.size < distance < <int64_t>a.size
    return not are_apart(aliases, a, b)


cdef uint32_t stride_log2(const Location* at) noexcept nogil:
    """The base is its origin plus a multiple of two to this power."""
    cdef uint32_t zeros = WIDEST_STRIDE_LOG2, _
    cdef const Node* base = at.base
    for _ in range(USUAL_STEPS):
        if base.op == Op.PTR_ADD:
            zeros, base = min(zeros, low_zeros(arg(base, 1))), arg(base, 0)
    return zeros if base == at.origin else 0


cdef bint are_different_fields(const Location* a, const Location* b) noexcept nogil:
    """In an array of structures, `p[i].x` is apart from `p[j].y` whatever i and j are."""
    cdef uint32_t stride = 1U << min(stride_log2(a), stride_log2(b))
    cdef uint32_t distance = <uint64_t>b.offset - <uint64_t>a.offset & stride - 1
    return a.size <= distance and distance + b.size <= stride


cdef bint are_apart(Aliases* aliases, const Location* a, const Location* b) noexcept nogil:
    if a.space != Space.FLAT and b.space != Space.FLAT and memory_of(a.space) != memory_of(b.space):
        return True
    if are_distinct(aliases.dag, a.origin, b.origin):
        return True
    if a.origin == b.origin and a.origin != NULL and are_different_fields(a, b):
        return True
    return a.tag != NULL and b.tag != NULL and are_promised_apart(aliases.dag, a, b)


# Promises

cdef bint are_promised_apart(const Dag* dag, const Location* a, const Location* b) noexcept nogil:
    """Types do not count within one object, since kernels pun their shared arrays all the time."""
    if (a.origin == NULL or a.origin != b.origin) and are_unrelated(a.tag.type, b.tag.type):
        return True
    if a.instance != b.instance:
        return False
    if is_local_instance(dag, a.instance) and (a.block != b.block or a.block == NULL):
        return False
    return is_excluded(a.tag.scopes, b.tag.excluded) or is_excluded(b.tag.scopes, a.tag.excluded)


cdef bint are_unrelated(const AccessType* a, const AccessType* b) noexcept nogil:
    """Whether they are in one tree, and neither is above the other."""
    if a == NULL or b == NULL:
        return False
    while a.depth > b.depth:
        a = a.parent
    while b.depth > a.depth:
        b = b.parent
    if a == b:
        return False
    while a != b:
        a, b = a.parent, b.parent
    return a != NULL


cdef bint is_excluded(ScopeList scopes, ScopeList excluded) noexcept nogil:
    """Whether there is a domain in which all of its scopes are."""
    cdef uint32_t listed = 0, unlisted, i, k
    for i in range(scopes.count):
        for k in range(excluded.count):
            listed |= (scopes.items[i].scope == excluded.items[k].scope) << i
    for i in range(scopes.count if listed else 0):
        unlisted = 0
        for k in range(scopes.count):
            unlisted += scopes.items[k].domain == scopes.items[i].domain and not listed >> k & 1
        if unlisted == 0:
            return True
    return False


# Memory that does not change

cdef bint reads_fixed_bytes(Aliases* aliases, const Node* load) noexcept nogil:
    if load.access.flags & INVARIANT or load.access.space in (Space.CONSTANT, Space.CONSTANT32):
        return True
    origin = origin_of(aliases, arg(load, 0))
    if origin != NULL and origin.op == Op.ADDRESS:
        return aliases.dag.module.globals[origin.imm].is_constant
    return is_noalias(origin) and origin.flags & READONLY


cdef bint reads_launch_data(const Node* n) noexcept nogil:
    if n.op != Op.LOAD or n.access.space != Space.CONSTANT or not is_plain(n):
        return False
    base = arg(n, 0)
    if base.op == Op.PTR_ADD and arg(base, 1).op == Op.CONST:
        base = arg(base, 0)
    return base.op == Op.INPUT and base.imm in (Input.DISPATCH_PTR, Input.KERNARG_PTR)
