"""Each order here is a depth-first topological sort of the graph: some roots are placed in turn,
each just after what it needs.

The order with the least pressure is NP-hard to find on a DAG (Sethi, 1975). JITs write a tile's
loads first, and only then its arithmetic. So the roots are arithmetic, which puts every load just
before its first use. They are tried as they stand; by height, which advances sums that share
operands together; and in a sweep through memory, which suits stencils.

The first roots to be tried are the spines. A spine is the longest chain of operands that ends in a
result: a running sum, or the rounds of a hash. What feeds it from the side is then computed only
when it is needed. The list scheduler hoists the loads again, as far as there is room.

Where the source lists groups with sched.group.barrier, the roots are the members of those.
"""
from libc.stdint cimport INT32_MIN, int64_t
from libc.string cimport memset

from gcnback._core.mir.immediates cimport memory_offset
from gcnback._core.mir.ir cimport Bank, Instr, OperandKind, in_bank
from gcnback._core.mir.regalloc.edit cimport is_copy
from gcnback._core.mir.regalloc.limits cimport demand_limit
from gcnback._core.mir.schedule.graph cimport NO_NODE, reorder_region
from gcnback._core.mir.schedule.hints cimport WORK_KINDS, group_size, kinds_named_by, work_kind
from gcnback._core.mir.schedule.pressure cimport TRACKED_BANKS, BankDwords, peak_pressure
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.opcode cimport Opcode, Trait

# Which of the vector arithmetic an order starts from.
cdef enum:
    SPINES, ARITHMETIC, RESULTS
    ROOT_SETS

cdef enum:
    AS_THEY_STAND, BY_HEIGHT, BY_REACH
    RANKINGS

cdef enum:
    TRIFLING_PEAK = 2  # VGPRs


cdef Arranger* new_arranger(Pressure* pressure) noexcept nogil:
    arena = pressure.graph.function.arena
    cdef Arranger* a = arena.make[Arranger]()
    a.graph, a.pressure = pressure.graph, pressure
    a.nodes = arena.make[OrderNode](a.graph.capacity)
    return a


cdef void start_attempt(Arranger* a) noexcept nogil:
    a.attempt += 1
    a.order.size = 0


cdef void place_with_operands(Arranger* a, int32_t root) noexcept nogil:
    g, arena = a.graph, a.graph.function.arena
    cdef uint32_t i
    if a.nodes[root].placed_in != a.attempt:
        a.stack.push(arena, root)
    while a.stack.size:
        node, waiting = a.stack.back(), a.stack.size
        if a.nodes[node].placed_in == a.attempt:
            a.stack.size -= 1
            continue
        for i in reversed(range(g.nodes[node].first_edge, g.nodes[node].end_edge)):
            source = g.edges[i].source
            if source != NO_NODE and a.nodes[source].placed_in != a.attempt:
                a.stack.push(arena, source)
        if a.stack.size == waiting:
            a.nodes[node].placed_in = a.attempt
            a.order.push(arena, node)


cdef void place_the_rest(Arranger* a) noexcept nogil:
    cdef int32_t i
    for i in range(a.graph.count):
        place_with_operands(a, i)


# The least pressure

cdef void order_for_pressure(Arranger* a, int32_t enough) noexcept nogil:
    g = a.graph
    cdef uint32_t roots, ranking
    peak, last = present_peak(g), g.nodes[g.count - 1].instr
    cdef int32_t sgprs = demand_limit(g.function, Bank.SGPR)
    a.least_peak, a.best.size = peak.of[<int>Bank.VGPR], 0
    a.most_sgprs = max(peak.of[<int>Bank.SGPR], sgprs - last.live_after[<int>Bank.SGPR])
    enough -= last.live_after[<int>Bank.VGPR]
    if a.least_peak <= max(enough, <int32_t>TRIFLING_PEAK):
        return
    find_reaches(a)
    find_heights(a)
    for roots in range(ROOT_SETS):
        list_roots(a, roots)
        for ranking in range(RANKINGS):
            if a.least_peak > enough and is_worth_trying(a, roots, ranking):
                try_roots(a, ranking)
    if a.best.size:
        reorder_region(g, a.best.items)


cdef BankDwords present_peak(const RegionGraph* g) noexcept nogil:
    """As `peak_pressure` does, it counts from what is live at the end."""
    cdef BankDwords peak = BankDwords([0, 0])
    cdef int32_t i, live
    cdef uint32_t bank
    last = g.nodes[g.count - 1].instr
    for i in range(g.count):
        for bank in range(TRACKED_BANKS):
            live = g.nodes[i].instr.live_after[bank]
            peak.of[bank] = max(peak.of[bank], live - last.live_after[bank])
    return peak


cdef inline bint is_worth_trying(Arranger* a, uint32_t roots, uint32_t ranking) noexcept nogil:
    if a.roots.size == 0 or ranking == BY_REACH and not a.graph.has_loads:
        return False
    if roots == RESULTS:
        return ranking == (BY_REACH if a.graph.has_loads else AS_THEY_STAND)
    return ranking != AS_THEY_STAND or roots == ARITHMETIC


cdef inline bint reads_memory(const Arranger* a, const Instr* instr) noexcept nogil:
    return a.graph.infos[instr.op].traits & Trait.READS_MEMORY != 0


cdef uint64_t address_of(const Instr* load) noexcept nogil:
    cdef uint64_t base = 0
    if load.use_count and load.uses[0].kind == OperandKind.VALUE:
        base = load.uses[0].value.definition.sequence
    return (base << 32) | <uint64_t>(<int64_t>memory_offset(load) - INT32_MIN)


cdef void find_reaches(Arranger* a) noexcept nogil:
    g = a.graph
    cdef int32_t i
    cdef uint32_t k
    for i in range(g.count):
        instr, node = g.nodes[i].instr, &a.nodes[i]
        node[0] = OrderNode(i, 0, 0, NO_NODE, 0, False, False, 0)
        node.needs_load = reads_memory(a, instr) or not g.has_loads
        for k in range(g.nodes[i].first_edge, g.nodes[i].end_edge):
            if g.edges[k].source != NO_NODE and g.edges[k].value != NULL:
                source = &a.nodes[g.edges[k].source]
                node.needs_load |= source.needs_load
                node.reach = max(node.reach, source.reach)
                if source.depth >= node.depth and source.needs_load:
                    node.depth, node.deepest = source.depth + 1, source.index
        if reads_memory(a, instr) and instr.def_count and in_bank(instr.defs, Bank.VGPR):
            node.reach = address_of(instr)


cdef void find_heights(Arranger* a) noexcept nogil:
    cdef uint32_t k
    for k in reversed(range(1, a.graph.edges.size)):
        edge = &a.graph.edges[k]
        if edge.source != NO_NODE and edge.value != NULL:
            source = &a.nodes[edge.source]
            source.height = max(source.height, a.nodes[edge.user].height + 1)
            user = &a.nodes[edge.user]
            if user.deepest == edge.source and (user.is_on_spine or user.height == 0):
                source.is_on_spine = True


cdef void list_roots(Arranger* a, uint32_t roots) noexcept nogil:
    cdef int32_t i
    a.roots.size = 0
    for i in range(a.graph.count):
        instr, node = a.graph.nodes[i].instr, &a.nodes[i]
        if not node.needs_load or reads_memory(a, instr) or not in_bank(instr.defs, Bank.VGPR):
            continue
        if node.height == 0 or roots == ARITHMETIC and instr.op != Opcode.P_PARALLEL_COPY or (
            roots == SPINES and node.is_on_spine and not is_copy(instr)
        ):
            a.roots.push(a.graph.function.arena, node[0])


cdef void try_roots(Arranger* a, uint32_t ranking) noexcept nogil:
    if ranking == BY_HEIGHT:
        sort(a.roots.begin(), a.roots.end(), is_higher)
    elif ranking == BY_REACH:
        sort(a.roots.begin(), a.roots.end(), reaches_less)
    start_attempt(a)
    for root in a.roots:
        place_with_operands(a, root.index)
    place_the_rest(a)
    peak = peak_pressure(a.pressure, a.order.items)
    if peak.of[<int>Bank.VGPR] < a.least_peak and peak.of[<int>Bank.SGPR] <= a.most_sgprs:
        a.least_peak, a.best, a.order = peak.of[<int>Bank.VGPR], a.order, a.best


cdef bint is_higher(const OrderNode& a, const OrderNode& b) noexcept nogil:
    return a.height > b.height if a.height != b.height else a.index < b.index


cdef bint reaches_less(const OrderNode& a, const OrderNode& b) noexcept nogil:
    """What needs no vector load goes last, and so just before its first user."""
    if a.reach == b.reach:
        return a.index < b.index
    return a.reach != 0 and (b.reach == 0 or a.reach < b.reach)


# Groups

cdef void order_by_groups(Arranger* a) noexcept nogil:
    """Each group takes the earliest instructions of its kinds that are left. Groups with different
    sync ids may stand in any order, so one sequence of them all satisfies every pipeline."""
    g = a.graph
    cdef int32_t cursors[<int>WORK_KINDS]
    cdef int32_t i, member
    cdef uint32_t _
    memset(cursors, 0, sizeof(cursors))
    start_attempt(a)
    for i in range(g.count):
        group = g.nodes[i].instr
        for _ in range(group_size(group) if group.op == Opcode.P_SCHED_GROUP else 0):
            member = next_member(a, kinds_named_by(group), cursors)
            if member == g.count:
                break
            place_with_operands(a, member)
    place_the_rest(a)
    reorder_region(g, a.order.items)


cdef int32_t next_member(Arranger* a, uint32_t kinds, int32_t* cursors) noexcept nogil:
    """Gives the count of nodes if none is left. Each kind's cursor has passed only placed ones."""
    cdef int32_t first = a.graph.count
    cdef uint32_t kind
    for kind in range(WORK_KINDS):
        if kinds >> kind & 1:
            while cursors[kind] < a.graph.count and not is_free(a, cursors[kind], kind):
                cursors[kind] += 1
            first = min(first, cursors[kind])
    return first


cdef inline bint is_free(Arranger* a, int32_t node, uint32_t kind) noexcept nogil:
    op = a.graph.nodes[node].instr.op
    if a.nodes[node].placed_in == a.attempt:
        return False
    return <uint32_t>work_kind(a.graph.encodings[op].format, a.graph.infos[op].traits) == kind
