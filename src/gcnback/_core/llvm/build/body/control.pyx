"""The DAG has only two-way branches, so a switch becomes a binary search over ranges of cases,
which ends in short chains of comparisons. There are no jump tables, since lanes may disagree.

An instruction may add blocks to the DAG, so the predecessors of a block are not those that its
phis name. Each block of the DAG therefore has an owner, the IR's block that it came from, and phis
get their operands only when the body is complete.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport append_arg, binary, constant, icmp, new_phi
from gcnback._core.dag.cfg cimport branch, jump
from gcnback._core.dag.node cimport EQ, LE, LT, Block, Node, NodePointer, Op
from gcnback._core.llvm.build.abi.convention cimport pack
from gcnback._core.llvm.build.abi.shaders cimport in_shader, pack_shader_result
from gcnback._core.llvm.build.body.arithmetic cimport check_fast_math
from gcnback._core.llvm.build.body.blocks cimport add_block, emit
from gcnback._core.llvm.build.body.locals cimport check_use
from gcnback._core.llvm.build.body.memory cimport store_private
from gcnback._core.llvm.build.body.spaces cimport stated_parts
from gcnback._core.llvm.build.state cimport (
    Builder, DistantUse, Incoming, Kind, Label, Local, Phi, Type, Value, shown,
)
from gcnback._core.llvm.build.types cimport count_parts, new_value, spell, wrong_type
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid
from gcnback._core.support.sort cimport sort

cdef enum:
    LONGEST_CHAIN = 3  # of comparisons for equality, before a switch is split in two


cdef Label* label_of(Builder* b, Local* local, uint32_t position) noexcept nogil:
    cdef Label* label
    if local.type == NULL:
        label = b.arena.make[Label]()
        label.local, label.position, label.block = local, position, add_block(b, label)
        local.type, local.home = b.label_type, label
        b.labels.push(b.arena, label)
    elif local.type != b.label_type:
        check_use(b, local, b.label_type, position)
    return local.home


cdef Block* branch_target(Builder* b, Local* local, uint32_t position) noexcept nogil:
    label = label_of(b, local, position)
    if label == b.entry:
        invalid(position, b.arena.format(
            "'%%%s' is the entry block: nothing may branch to it", shown(b, &local.name)
        ))
    label.edges += 1
    return label.block


# Terminators


cdef void build_unreachable(Builder* b) noexcept nogil:
    emit(b, Op.UNREACHABLE, 0, 0, NULL)


cdef void build_jump(Builder* b, Block* to) noexcept nogil:
    jump(b.dag, b.block, to)


cdef void build_branch(Builder* b, Value condition, Block* yes, Block* no) noexcept nogil:
    if condition.type != b.integers[1]:
        wrong_type(b, "br", "an i1 as its condition", condition.type)
    if yes == no:
        jump(b.dag, b.block, yes)
    else:
        branch(b.dag, b.block, condition.parts[0], yes, no)


cdef void build_return(Builder* b, Value value) noexcept nogil:
    cdef Vec[Node*]* words = b.arena.make[Vec[NodePointer]]()
    if value.type != b.function.type.element:
        invalid(b.dag.position, b.arena.format(
            "'@%s' returns %s, but this 'ret' has %s",
            b.dag.name, spell(b, b.function.type.element), spell(b, value.type),
        ))
    if b.function.result_address != NULL:
        store_private(b, b.function.result_address, value)
    elif value.type != b.void_type and in_shader(b):
        pack_shader_result(b, value, words)
    elif value.type != b.void_type:
        pack(b, value, &b.function.result, words)
    emit(b, Op.RETURN, 0, words.size, words.items)


# Switches


cdef Switch* begin_switch(Builder* b, Value value, Block* default) noexcept nogil:
    cdef Switch* switch = b.arena.make[Switch]()
    if value.type.kind != Kind.INTEGER:
        wrong_type(b, "switch", "an integer", value.type)
    switch.value, switch.default = value, default
    return switch


cdef void add_case(
    Builder* b, Switch* switch, Value value, Block* to, uint32_t position
) noexcept nogil:
    """Values of more than 64 bits are ranked by their nodes, which serves to find duplicates."""
    if value.type != switch.value.type:
        invalid(position, b.arena.format(
            "a case of this 'switch' must be %s, not %s",
            spell(b, switch.value.type), spell(b, value.type),
        ))
    n = value.parts[0]
    switch.cases.push(b.arena, Case(n, 0, n.imm if n.bits <= 64 else n.id, to, position))


cdef bint ranks_lower(Case a, Case b) noexcept nogil:
    return a.rank < b.rank or a.rank == b.rank and a.position < b.position


cdef void merge_cases(Builder* b, Vec[Case]* cases, const Block* default) noexcept nogil:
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


cdef Node* is_case(Builder* b, Node* value, const Case* case) noexcept nogil:
    if case.extent == 0:
        return icmp(b.dag, EQ, value, case.low)
    distance = binary(b.dag, Op.SUB, value, case.low)
    return icmp(b.dag, LE, distance, constant(b.dag, value.bits, case.extent))


cdef void search_cases(
    Builder* b, Block* block, Node* value, const Case* cases, uint32_t count, Block* default
) noexcept nogil:
    cdef uint32_t half = count // 2, i
    if count > LONGEST_CHAIN and value.bits <= 64:
        below, rest = add_block(b, b.label), add_block(b, b.label)
        branch(b.dag, block, icmp(b.dag, LT, value, cases[half].low), below, rest)
        search_cases(b, below, value, cases, half, default)
        search_cases(b, rest, value, cases + half, count - half, default)
        return
    for i in range(count):
        rest = add_block(b, b.label) if i + 1 < count else default
        branch(b.dag, block, is_case(b, value, &cases[i]), cases[i].to, rest)
        block = rest


cdef void build_switch(Builder* b, Switch* switch) noexcept nogil:
    cases, default = &switch.cases, switch.default
    sort(cases.begin(), cases.end(), ranks_lower)
    merge_cases(b, cases, default)
    if cases.size == 0:
        jump(b.dag, b.block, default)
        return
    if cases.size > LONGEST_CHAIN:  # The default's phis then get one edge, not one for each leaf.
        funnel = add_block(b, b.label)
        jump(b.dag, funnel, default)
        default = funnel
    search_cases(b, b.block, switch.value.parts[0], cases.items, cases.size, default)


# Phis


cdef Value build_phi(Builder* b, Type* type, const Local* local, uint32_t flags) noexcept nogil:
    cdef uint32_t i
    check_fast_math(b, flags, type)
    result = new_value(b, type)
    for i in range(type.parts):
        result.parts[i] = new_phi(b.dag, b.block, type.widths[i])
    b.phis.push(b.arena, Phi(result, local, b.label, b.dag.position, b.incoming.size, 0))
    return result


cdef void misplaced_phi(Builder* b, const Local* local) noexcept nogil:
    invalid(b.dag.position, b.arena.format(
        "the phi '%%%s' must come before the other instructions of its block", shown(b, &local.name)
    ))


cdef void bad_phi(
    Builder* b, const Phi* phi, uint32_t position, const char* pattern, const Label* label
) noexcept nogil:
    invalid(position, b.arena.format(
        "the phi '%%%s' %s", shown(b, &phi.local.name),
        b.arena.format(pattern, shown(b, &label.local.name)),
    ))


cdef bint are_equal(const Phi* phi, const Incoming* a, const Incoming* b) noexcept nogil:
    cdef uint32_t i
    for i in range(phi.value.type.parts):
        if a.parts[i] != b.parts[i]:
            return False
    return True


cdef void enter_incoming(Builder* b, const Phi* phi, Incoming* entry) noexcept nogil:
    cdef Local* local = entry.local
    if local != NULL:
        check_use(b, local, phi.value.type, entry.position)
        entry.parts = stated_parts(b, local)
        if local.home != entry.label and local.home != b.entry:
            b.distant_uses.push(
                b.arena, DistantUse(local, entry.label, entry.position, Value(NULL, NULL))
            )
    if entry.label.incoming == NULL:
        entry.label.incoming = entry
    elif not are_equal(phi, entry, entry.label.incoming):
        bad_phi(b, phi, entry.position, "has two values for '%%%s'", entry.label)


cdef void link_phi(Builder* b, const Phi* phi) noexcept nogil:
    cdef Incoming* entries = b.incoming.items + phi.first
    cdef uint32_t i
    for i in range(phi.count):
        enter_incoming(b, phi, &entries[i])
    for pred in phi.label.block.preds:
        entry = b.owners[pred.index].incoming
        if entry == NULL:
            bad_phi(b, phi, phi.position, "has no value for '%%%s'", b.owners[pred.index])
        entry.has_edge = True
        count_parts(b, phi.value.type.parts)
        for i in range(phi.value.type.parts):
            append_arg(b.dag, phi.value.parts[i], entry.parts[i])
    for i in range(phi.count):
        label = entries[i].label
        if label.incoming != NULL and not label.incoming.has_edge:
            bad_phi(b, phi, entries[i].position, "names '%%%s', which does not branch here", label)
        label.incoming = NULL
    if phi.count != phi.label.edges:
        bad_phi(b, phi, phi.position, "needs one entry for each edge into '%%%s'", phi.label)


cdef void link_phis(Builder* b) noexcept nogil:
    cdef uint32_t i
    for i in range(b.phis.size):
        link_phi(b, &b.phis[i])
