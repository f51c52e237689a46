from gcnback._core.dag.known cimport are_disjoint, cannot_carry, significant_bits
from gcnback._core.dag.node cimport NSW, NUW, arg
from gcnback._core.isa.kernel cimport Space
from gcnback._core.support.bits cimport signed_value

cdef enum:
    MOST_VISITS = 128  # in one search for an origin
    MOST_STEPS = 16  # in taking one address apart


cdef Aliases* new_aliases(Dag* dag) noexcept nogil:
    cdef Aliases* aliases = dag.arena.make[Aliases]()
    aliases.dag = dag
    return aliases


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
        if aliases.provenance[n.id].is_known or n.op in (Op.ARGUMENT, Op.FRAME, Op.ADDRESS):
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
    for _ in range(3):  # nearly every address is this simple
        if pointer.op == Op.PTR_ADD:
            pointer = arg(pointer, 0)
    if pointer.op in (Op.ARGUMENT, Op.FRAME, Op.ADDRESS):
        return pointer
    aliases.provenance.resize(aliases.dag.arena, aliases.dag.node_count)
    aliases.search += 1
    aliases.visited.size = 0
    origin = search_origin(aliases, pointer)
    aliases.provenance[pointer.id] = Provenance(origin, True, 0)
    return origin


cdef bint adds_exactly(const Node* n, Op extension) noexcept nogil:
    """Whether the extension of the node is the sum of its extended operands."""
    a, b = arg(n, 0), arg(n, 1)
    if n.op == Op.OR:
        return are_disjoint(a, b)
    if extension == Op.SEXT:
        return n.flags & NSW or max(significant_bits(a), significant_bits(b)) < n.bits
    return extension == Op.DEAD or n.flags & NUW or cannot_carry(a, b)


cdef bint peel_index(Location* at) noexcept nogil:
    n = at.index
    if n.op in (Op.SEXT, Op.ZEXT) and at.extension == Op.DEAD:
        at.extension = n.op
    elif n.arity != 2 or arg(n, 1).op != Op.CONST:
        return False
    elif n.op in (Op.ADD, Op.OR) and adds_exactly(n, at.extension):
        term = arg(n, 1).imm
        at.offset += at.scale * (term if at.extension == Op.ZEXT else signed_value(term, n.bits))
    elif n.op == Op.SHL and at.extension == Op.DEAD and arg(n, 1).imm < n.bits:
        at.scale <<= arg(n, 1).imm
    elif n.op == Op.MUL and at.extension == Op.DEAD:
        at.scale *= arg(n, 1).imm
    else:
        return False
    at.index = arg(n, 0)
    return True


cdef bint peel_base(Location* at) noexcept nogil:
    if at.base.op != Op.PTR_ADD:
        return False
    term = arg(at.base, 1)
    if term.op == Op.CONST:
        at.offset += term.imm
    elif at.index == NULL:
        at.index = term
    else:
        return False
    at.base = arg(at.base, 0)
    return True


cdef Location locate(Aliases* aliases, const Node* access) noexcept nogil:
    cdef uint32_t steps = 0
    pointer = arg(access, 0)
    cdef Location at = Location(
        pointer, NULL, origin_of(aliases, pointer), 1, 0, Op.DEAD, access.access.size,
        access.access.space,
    )
    while steps < MOST_STEPS and (peel_base(&at) or at.index != NULL and peel_index(&at)):
        steps += 1
    at.offset = signed_value(at.offset, pointer.bits)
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
    if a.space != Space.FLAT and b.space != Space.FLAT and memory_of(a.space) != memory_of(b.space):
        return False
    return not are_distinct(aliases.dag, a.origin, b.origin)
