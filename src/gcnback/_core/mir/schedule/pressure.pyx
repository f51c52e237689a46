"""A top-down list scheduler that counts only the registers live now can start more than it has room
to finish. This tracker also knows a way to finish: the nodes that are left, in their present order.
It keeps the pressure at each point of that order, and a node may go early only if every point that
it overtakes has room. So a schedule never needs more than the limit, or than its first order.

    node       a   b   c   d          d loads four dwords, and its address of one dies there.
    profile    5   8   6   4
    d first    8  11   9   7          With a limit of 10, d must wait until c is the head.

The caller bounds how far a node moves, so plain loops over the profile take linear time in all.
"""
from libc.string cimport memset

from gcnback._core.mir.ir cimport Bank, OperandKind, Value
from gcnback._core.mir.liveness cimport clobbers_early, footprint
from gcnback._core.mir.schedule.graph cimport NO_NODE, Dependence

cdef enum:
    HIGHEST = 0x3FFF  # More than this is counted as this, so that sums fit the profile.
    STILL_LIVE = 0x7FFFFFFF


cdef Pressure* new_pressure(RegionGraph* graph) noexcept nogil:
    arena = graph.function.arena
    cdef Pressure* p = arena.make[Pressure]()
    cdef uint32_t bank
    p.graph, p.is_issued = graph, arena.make[uint8_t](graph.capacity)
    for bank in range(TRACKED_BANKS):
        p.profile[bank] = arena.make[int16_t](graph.capacity)
    return p


cdef void reset_pressure(Pressure* p) noexcept nogil:
    g = p.graph
    cdef int32_t i, live
    cdef uint32_t bank
    memset(p.is_issued, 0, g.count)
    first = growth_by(p, 0, 0)
    for bank in range(TRACKED_BANKS):
        live, p.peak.of[bank] = g.nodes[0].instr.live_after[bank] - first.of[bank], 0
        for i in range(g.count):
            p.profile[bank][i] = min(live, <int32_t>HIGHEST)
            live = g.nodes[i].instr.live_after[bank]
            p.peak.of[bank] = max(p.peak.of[bank], <int32_t>p.profile[bank][i])
    if g.has_matrix:
        count_early_results(p)


cdef void count_early_results(Pressure* p) noexcept nogil:
    """A product that starts a sum needs its result's registers while it still reads its factors."""
    cdef int32_t i
    for i in range(p.graph.count):
        instr = p.graph.nodes[i].instr
        if clobbers_early(instr, p.graph.infos[instr.op].traits):
            if instr.defs[0].value.bank == Bank.VGPR:
                add_to_profile(p, Bank.VGPR, i, i, instr.defs[0].size)


cdef inline int32_t dwords_of(const Pressure* p, const Value* value) noexcept nogil:
    return footprint(p.graph.function.target, value)


cdef inline int32_t other_reader(Pressure* p, const Dependence* read, int32_t head) noexcept nogil:
    """Gives the last node besides this edge's that has yet to read the value, or NO_NODE."""
    g = p.graph
    if read.value == NULL or read.value.bank >= TRACKED_BANKS or not g.values[read.value.id].dies:
        return STILL_LIVE
    cdef uint32_t index = g.values[read.value.id].last_read
    while index and g.edges[index].user >= head:
        user = g.edges[index].user
        if user != read.user and not p.is_issued[user]:
            return user
        index = g.edges[index].earlier_read
    return NO_NODE


cdef inline BankDwords results_of(Pressure* p, int32_t node) noexcept nogil:
    cdef BankDwords growth = BankDwords([0, 0])
    cdef uint32_t i
    instr = p.graph.nodes[node].instr
    for i in range(instr.def_count):
        result = &instr.defs[i]
        if result.kind == OperandKind.VALUE and result.value.bank < TRACKED_BANKS:
            growth.of[result.value.bank] += 0 if result.is_last else dwords_of(p, result.value)
    return growth


cdef inline BankDwords growth_by(Pressure* p, int32_t node, int32_t head) noexcept nogil:
    """So many more dwords are live once the node is issued."""
    cdef uint32_t i
    g, growth = p.graph, results_of(p, node)
    for i in range(g.nodes[node].first_edge, g.nodes[node].end_edge):
        if other_reader(p, &g.edges[i], head) == NO_NODE:
            growth.of[g.edges[i].value.bank] -= dwords_of(p, g.edges[i].value)
    return growth


cdef int32_t room_from(
    Pressure* p, int32_t node, int32_t head, const BankDwords* limits
) noexcept nogil:
    cdef int32_t first = head, most, i
    cdef uint32_t bank
    growth = growth_by(p, node, head)
    for bank in range(TRACKED_BANKS):
        most = limits.of[bank] - growth.of[bank]
        if growth.of[bank] > 0 and p.peak.of[bank] > most:
            i = node
            while i >= first and p.profile[bank][i] <= most:
                i -= 1
            first = min(i + 1, node)
    return first


cdef void add_to_profile(
    Pressure* p, uint32_t bank, int32_t first, int32_t last, int16_t dwords
) noexcept nogil:
    cdef int16_t* profile = p.profile[bank]
    cdef int16_t peak = p.peak.of[bank]
    cdef int32_t i
    for i in range(first, last + 1):
        profile[i] += dwords
        peak = max(peak, profile[i])
    p.peak.of[bank] = peak


cdef void issue_early(Pressure* p, int32_t node, int32_t head) noexcept nogil:
    g = p.graph
    cdef uint32_t i, bank
    growth = results_of(p, node)
    for i in range(g.nodes[node].first_edge, g.nodes[node].end_edge):
        value, reader = g.edges[i].value, other_reader(p, &g.edges[i], head)
        if reader == NO_NODE:
            growth.of[value.bank] -= dwords_of(p, value)
        elif reader < node:
            add_to_profile(p, value.bank, reader + 1, node, -dwords_of(p, value))
    for bank in range(TRACKED_BANKS):
        if growth.of[bank]:
            add_to_profile(p, bank, head, node, growth.of[bank])


cdef BankDwords peak_pressure(Pressure* p, const int32_t* order) noexcept nogil:
    g = p.graph
    cdef BankDwords demand = BankDwords([0, 0]), most = demand
    cdef int32_t i
    cdef uint32_t k, bank
    p.walks += 1
    for i in reversed(range(g.count)):
        node, results = &g.nodes[order[i]], results_of(p, order[i])
        for k in range(node.first_edge, node.end_edge):
            value = g.edges[k].value
            if value != NULL and value.bank < TRACKED_BANKS:
                state = &g.values[value.id]
                if state.dies and state.seen_in != p.walks:
                    state.seen_in = p.walks
                    demand.of[value.bank] += dwords_of(p, value)
        for bank in range(TRACKED_BANKS):
            demand.of[bank] -= results.of[bank]
            most.of[bank] = max(most.of[bank], demand.of[bank])
    return most
