from libc.stdint cimport uint64_t

from gcnback._core.dag.builder cimport append_arg, binary, constant, icmp, new_phi
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.node cimport EQ, LE, LT, Block, Node, NodePointer, Op
from gcnback._core.llvm.build.blocks cimport add_block, emit
from gcnback._core.llvm.build.convention cimport pack
from gcnback._core.llvm.build.memory cimport store_private
from gcnback._core.llvm.build.shaders cimport in_shader, pack_shader_result
from gcnback._core.llvm.build.spaces cimport stated_parts
from gcnback._core.llvm.build.state cimport DistantUse, Incoming, Kind, Local, Phi, Type, here
from gcnback._core.llvm.build.types cimport (
    count_parts, new_parts, read_data_type, read_type, spell, wrong_type,
)
from gcnback._core.llvm.build.values cimport (
    check_fast_math, check_use, read_constant, read_flags, read_typed, read_value,
)
from gcnback._core.llvm.text.lexer cimport accept, advance, expect, expected
from gcnback._core.llvm.text.names cimport shown
from gcnback._core.llvm.text.symbols cimport local_for
from gcnback._core.llvm.text.tokens cimport FAST_MATH, Token
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid
from gcnback._core.support.sort cimport sort


cdef enum:
    LONGEST_CHAIN = 3  # of comparisons for equality, before a switch is split in two

# The values of a switch from `low` to `low + extent`.
cdef struct Case:
    Node* low
    uint64_t extent
    uint64_t rank
    Block* to
    uint32_t position


cdef Label* label_named(Reader* r, const Name* name, uint32_t position) noexcept nogil:
    cdef Local* local = local_for(r, name)
    cdef Label* label
    if local.type == NULL:
        label = r.arena.make[Label]()
        label.local, label.position, label.block = local, position, add_block(r, label)
        local.type, local.home = r.label_type, label
        r.labels.push(r.arena, label)
    elif local.type != r.label_type:
        check_use(r, local, r.label_type, position)
    return local.home


cdef Label* read_label(Reader* r) noexcept nogil:
    if r.token != Token.LOCAL_NAME:
        expected(r, "the name of a block")
    label = label_named(r, &r.name, here(r))
    advance(r)
    return label


cdef Block* read_target(Reader* r) noexcept nogil:
    expect(r, Token.LABEL)
    cdef uint32_t position = here(r)
    label = read_label(r)
    if label == r.entry:
        invalid(position, r.arena.format(
            "'%%%s' is the entry block: nothing may branch to it", shown(r, &label.local.name)
        ))
    label.edges += 1
    return label.block


# Terminators

cdef bint accept_terminator(Reader* r) noexcept nogil:
    if accept(r, Token.BR):
        read_branch(r)
    elif accept(r, Token.RET):
        read_return(r)
    elif accept(r, Token.SWITCH):
        read_switch(r)
    elif accept(r, Token.UNREACHABLE):
        emit(r, Op.UNREACHABLE, 0, 0, NULL)
    else:
        return False
    return True


cdef void read_branch(Reader* r) noexcept nogil:
    cdef Value condition
    if r.token == Token.LABEL:
        jump(r.dag, r.block, read_target(r))
        return
    read_typed(r, &condition)
    if condition.type != r.integers[1]:
        wrong_type(r, "br", "an i1 as its condition", condition.type)
    expect(r, Token.COMMA)
    yes = read_target(r)
    expect(r, Token.COMMA)
    no = read_target(r)
    if yes == no:
        jump(r.dag, r.block, yes)
    else:
        branch(r.dag, r.block, condition.parts[0], yes, no)


cdef void read_return(Reader* r) noexcept nogil:
    cdef Vec[Node*]* words = r.arena.make[Vec[NodePointer]]()
    type = read_type(r)
    if type != r.function.type.element:
        invalid(r.dag.position, r.arena.format(
            "'@%s' returns %s, but this 'ret' has %s",
            r.dag.name, spell(r, r.function.type.element), spell(r, type),
        ))
    if r.function.result_address != NULL:
        store_private(r, r.function.result_address, Value(type, read_value(r, type)))
    elif type != r.void_type and in_shader(r):
        pack_shader_result(r, Value(type, read_value(r, type)), words)
    elif type != r.void_type:
        pack(r, Value(type, read_value(r, type)), &r.function.result, words)
    emit(r, Op.RETURN, 0, words.size, words.items)


cdef bint ranks_lower(Case a, Case b) noexcept nogil:
    return a.rank < b.rank or a.rank == b.rank and a.position < b.position


cdef void read_cases(Reader* r, Type* type, Vec[Case]* cases) noexcept nogil:
    """Values of more than 64 bits are ranked by their nodes, which serves to find duplicates."""
    cdef uint32_t position
    expect(r, Token.OPEN_BRACKET)
    while not accept(r, Token.CLOSE_BRACKET):
        position = here(r)
        stated = read_type(r)
        if stated != type:
            invalid(position, r.arena.format(
                "a case of this 'switch' must be %s, not %s", spell(r, type), spell(r, stated)
            ))
        if r.token not in (Token.INTEGER, Token.TRUE, Token.FALSE):
            expected(r, "an integer as a case")
        value = read_constant(r, type)[0]
        expect(r, Token.COMMA)
        cases.push(r.arena, Case(
            value, 0, value.imm if type.bits <= 64 else value.id, read_target(r), position
        ))
    sort(cases.begin(), cases.end(), ranks_lower)


cdef void merge_cases(Reader* r, Vec[Case]* cases, const Block* default) noexcept nogil:
    """Joins neighbours that go to one block, and drops those that go where the default does."""
    cdef uint32_t kept = 0, i
    cdef uint64_t previous = 0
    cdef Case case
    cdef Case* last
    for i in range(cases.size):
        case = cases.items[i]
        if i and case.rank == previous:
            invalid(case.position, "this 'switch' has a duplicate case")
        previous = case.rank
        if case.to == default:
            continue
        last = cases.items + kept - 1 if kept and case.low.op == Op.CONST else NULL
        if last != NULL and last.to == case.to and last.rank + last.extent + 1 == case.rank:
            last.extent += 1
        else:
            cases.items[kept] = case
            kept += 1
    cases.size = kept


cdef Node* is_case(Reader* r, Node* value, const Case* case) noexcept nogil:
    if case.extent == 0:
        return icmp(r.dag, EQ, value, case.low)
    distance = binary(r.dag, Op.SUB, value, case.low)
    return icmp(r.dag, LE, distance, constant(r.dag, value.bits, case.extent))


cdef void search_cases(
    Reader* r, Block* block, Node* value, const Case* cases, uint32_t count, Block* default
) noexcept nogil:
    cdef uint32_t half = count // 2, i
    if count > LONGEST_CHAIN and value.bits <= 64:
        below, rest = add_block(r, r.label), add_block(r, r.label)
        branch(r.dag, block, icmp(r.dag, LT, value, cases[half].low), below, rest)
        search_cases(r, below, value, cases, half, default)
        search_cases(r, rest, value, cases + half, count - half, default)
        return
    for i in range(count):
        rest = add_block(r, r.label) if i + 1 < count else default
        branch(r.dag, block, is_case(r, value, &cases[i]), cases[i].to, rest)
        block = rest


cdef void read_switch(Reader* r) noexcept nogil:
    cdef Vec[Case]* cases = r.arena.make[Vec[Case]]()
    cdef Value value
    read_typed(r, &value)
    if value.type.kind != Kind.INTEGER:
        wrong_type(r, "switch", "an integer", value.type)
    expect(r, Token.COMMA)
    default = read_target(r)
    read_cases(r, value.type, cases)
    merge_cases(r, cases, default)
    if cases.size == 0:
        jump(r.dag, r.block, default)
        return
    if cases.size > LONGEST_CHAIN:  # so that the default's phis get one edge, not one a leaf
        funnel = add_block(r, r.label)
        jump(r.dag, funnel, default)
        default = funnel
    search_cases(r, r.block, value.parts[0], cases.items, cases.size, default)


# Phis

cdef void read_phi(Reader* r, const Name* name, Value* result) noexcept nogil:
    cdef uint32_t first = r.incoming.size, i
    advance(r)
    cdef uint32_t flags = read_flags(r, FAST_MATH)
    result.type = read_data_type(r)
    check_fast_math(r, flags, result.type)
    result.parts = new_parts(r, result.type)
    for i in range(result.type.parts):
        result.parts[i] = new_phi(r.dag, r.block, result.type.widths[i])
    if r.token == Token.OPEN_BRACKET:
        read_incoming(r, result.type)
        while accept(r, Token.COMMA):
            read_incoming(r, result.type)
    r.phis.push(r.arena, Phi(
        result[0], name[0], r.label, r.dag.position, first, r.incoming.size - first
    ))


cdef void read_incoming(Reader* r, Type* type) noexcept nogil:
    expect(r, Token.OPEN_BRACKET)
    cdef Incoming entry = Incoming(NULL, NULL, NULL, here(r), False)
    if r.token == Token.LOCAL_NAME:
        entry.local = local_for(r, &r.name)
        advance(r)
    else:
        entry.parts = read_constant(r, type)
    expect(r, Token.COMMA)
    entry.label = read_label(r)
    r.incoming.push(r.arena, entry)
    expect(r, Token.CLOSE_BRACKET)


cdef void bad_phi(
    Reader* r, const Phi* phi, uint32_t position, const char* pattern, const Label* label
) noexcept nogil:
    invalid(position, r.arena.format(
        "the phi '%%%s' %s", shown(r, &phi.name),
        r.arena.format(pattern, shown(r, &label.local.name)),
    ))


cdef bint are_equal(const Phi* phi, const Incoming* a, const Incoming* b) noexcept nogil:
    cdef uint32_t i
    for i in range(phi.value.type.parts):
        if a.parts[i] != b.parts[i]:
            return False
    return True


cdef void enter_incoming(Reader* r, const Phi* phi, Incoming* entry) noexcept nogil:
    cdef Local* local = entry.local
    if local != NULL:
        check_use(r, local, phi.value.type, entry.position)
        entry.parts = stated_parts(r, local)
        if local.home != entry.label and local.home != r.entry:
            r.distant_uses.push(
                r.arena, DistantUse(local, entry.label, entry.position, Value(NULL, NULL))
            )
    if entry.label.incoming == NULL:
        entry.label.incoming = entry
    elif not are_equal(phi, entry, entry.label.incoming):
        bad_phi(r, phi, entry.position, "has two values for '%%%s'", entry.label)


cdef void link_phi(Reader* r, const Phi* phi) noexcept nogil:
    cdef Incoming* entries = r.incoming.items + phi.first
    cdef uint32_t i
    for i in range(phi.count):
        enter_incoming(r, phi, &entries[i])
    for pred in phi.label.block.preds:
        entry = r.owners[pred.index].incoming
        if entry == NULL:
            bad_phi(r, phi, phi.position, "has no value for '%%%s'", r.owners[pred.index])
        entry.has_edge = True
        count_parts(r, phi.value.type.parts)
        for i in range(phi.value.type.parts):
            append_arg(r.dag, phi.value.parts[i], entry.parts[i])
    for i in range(phi.count):
        label = entries[i].label
        if label.incoming != NULL and not label.incoming.has_edge:
            bad_phi(r, phi, entries[i].position, "names '%%%s', which does not branch here", label)
        label.incoming = NULL
    if phi.count != phi.label.edges:
        bad_phi(r, phi, phi.position, "needs one entry for each edge into '%%%s'", phi.label)


cdef void link_phis(Reader* r) noexcept nogil:
    cdef uint32_t i
    for i in range(r.phis.size):
        link_phi(r, &r.phis[i])
