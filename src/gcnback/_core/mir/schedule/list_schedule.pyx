"""Top-down list scheduling (Gibbons and Muchnick, 1986) for a wave that issues in order to several
units. At each step, of the nodes that can start soonest, the one with the earliest deadline goes.

The usual priority is the critical path, which knows nothing of registers. Here a node's deadline is
its turn in the present order, which is good for registers, made earlier where a successor needs its
result sooner. So a load moves up by its latency and takes its address code along, loads start in
the order of their uses, and other code keeps its place unless it can fill a stall:

    present order    turn   deadline        schedule
    a = load p          0       -636        a = load p
    b = a * a           4          4        q = p + s
    q = p + s           8       -628        c = load q
    c = load q         12       -624        b = a * a
    d = b + c          16         16        d = b + c

The first node that is not issued is the head. It may always go, so the scheduler cannot get stuck.
Any other node needs room in the pressure tracker. Wait states count instructions and not cycles, so
they have a clock of their own. What follows the last stall of the present order is left as it is.
"""
from libc.string cimport memset

from gcnback._core.mir.ir cimport WHOLE_WAVE, Bank
from gcnback._core.mir.schedule.graph cimport NO_NODE
from gcnback._core.mir.schedule.hints cimport work_kind
from gcnback._core.mir.schedule.pressure cimport (
    TRACKED_BANKS, issue_early, reset_pressure, room_from,
)
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.support.heap cimport heap_pop, heap_push
from gcnback._core.target.isa.opcode cimport Format, Trait
from gcnback._core.target.model.costs cimport (
    LDS_PIPE, MATRIX_PIPE, NO_PIPE, VECTOR_MEMORY_PIPE, is_memory_pipe,
)

# These bounds keep the time for each node constant, but for the heaps.
cdef enum:
    LOAD_WINDOW = 1024  # A node overtakes no more than so many.
    STALL_WINDOW = 256
    MOST_PARKINGS = 4

cdef enum:
    LEAD = 32  # A load is due so many cycles before its deadline.
    LOAD_GRANULE = 64  # cycles
    SPARED_VGPRS = 12
    HEAD_START = 1 << 28  # A unit that goes first has its deadlines advanced by this.

# The best candidate so far for a cycle.
cdef struct Contest:
    uint32_t now
    int32_t winner
    uint32_t next_event  # If there is no winner, there may be one in this cycle.
    int32_t starved_load  # It waits for registers.


cdef ListScheduler* new_list_scheduler(Pressure* pressure) noexcept nogil:
    arena = pressure.graph.function.arena
    cdef ListScheduler* s = arena.make[ListScheduler]()
    s.graph, s.pressure = pressure.graph, pressure
    s.nodes = arena.make[ListNode](s.graph.capacity)
    return s


cdef void list_schedule(ListScheduler* s, uint32_t strategy, RegionSchedule* result) noexcept nogil:
    cdef int32_t i
    s.strategy, s.result = strategy, result
    result.moves.size, result.lacked_vgprs = 0, False
    cdef int32_t end = set_turns(s), last = s.graph.count - 1
    if not strategy & PACED:
        last = s.graph.last_stall
    result.cycles = end
    if last == NO_NODE:
        return
    set_deadlines(s, end)
    reset_pressure(s.pressure)
    reset_queues(s)
    for i in range(s.graph.count):
        if s.nodes[i].unissued == 0:
            release(s, i)
    while s.head <= last:
        issue(s, choose(s))
        advance_head(s)
    for i in range(s.head, s.graph.count):
        s.clock += 0 if s.pressure.is_issued[i] else s.graph.nodes[i].cost.issue
    result.cycles = max(s.clock, s.free_at[<int>MATRIX_PIPE])


cdef void reset_queues(ListScheduler* s) noexcept nogil:
    cdef uint32_t queue
    s.head = s.clock = s.slot = s.released.size = s.pending.size = 0
    s.used_queues = s.urgent_count = 0
    memset(s.free_at, 0, sizeof(s.free_at))
    for queue in range(QUEUES):
        s.queues[queue].size = 0


# Priorities

cdef int32_t set_turns(ListScheduler* s) noexcept nogil:
    """Starts each node's state, and gives the cycle in which the last turn ends."""
    cdef uint32_t work[<int>PIPES]
    cdef int32_t time = 0, matrix_free = 0, i
    memset(work, 0, sizeof(work))
    for i in range(s.graph.count):
        node = &s.graph.nodes[i]
        if node.cost.pipe == MATRIX_PIPE:
            time = max(time, matrix_free)
            matrix_free = time + node.cost.busy
        s.nodes[i] = ListNode(
            time, time, node.predecessor_count, node.earliest, 0, 0, 0, NO_NODE, NO_NODE, 0,
            node.is_load, node.stays, False, 0,
        )
        time += node.cost.issue
        work[node.cost.pipe] += node.cost.busy
    s.result.work = 0
    for i in range(PIPES):
        s.result.work = max(s.result.work, work[i])
    return time


cdef void set_deadlines(ListScheduler* s, int32_t end) noexcept nogil:
    g = s.graph
    cdef int32_t i
    for i in range(g.count if s.strategy & BY_NEED else 0):
        if not g.infos[g.nodes[i].instr.op].traits & Trait.MATRIX:
            s.nodes[i].deadline = end
    for i in reversed(range(g.count)):
        node, state = &g.nodes[i], &s.nodes[i]
        if node.is_load:
            advance_load(s, i, end)
        if state.is_urgent or s.strategy & (CRITICAL_PATH | BY_NEED):
            advance_predecessors(s, i)
        if state.stays and state.is_urgent and g.encodings[node.instr.op].format == Format.VOPC:
            state.stays = node.instr.flags != 0  # A copy of vcc costs less than a late load.
        if node.first_edge == node.end_edge and not state.is_urgent and not s.strategy & PACED:
            hold_constant(s, i)
        if g.grouped_kinds:
            op = node.instr.op
            kind = work_kind(g.encodings[op].format, g.infos[op].traits)
            state.stays |= g.grouped_kinds >> kind & 1


cdef void hold_constant(ListScheduler* s, int32_t node) noexcept nogil:
    cdef uint32_t k = s.graph.nodes[node].successors
    s.nodes[node].is_constant = not s.nodes[node].stays and not s.graph.grouped_kinds
    s.nodes[node].stays = True
    while k and s.nodes[node].is_constant:
        s.nodes[s.graph.edges[k].user].constants += 1
        k = s.graph.edges[k].next_from_source


cdef void advance_load(ListScheduler* s, int32_t load, int32_t end) noexcept nogil:
    """What follows the region may need the result at once."""
    g, state = s.graph, &s.nodes[load]
    cdef uint32_t k = g.nodes[load].successors
    state.deadline = min(state.deadline, end - g.nodes[load].cost.latency)
    while k:
        edge = &g.edges[k]
        state.deadline = min(state.deadline, s.nodes[edge.user].deadline - edge.latency)
        k = edge.next_from_source


cdef void advance_predecessors(ListScheduler* s, int32_t user) noexcept nogil:
    g = s.graph
    cdef uint32_t k
    cdef int32_t deadline
    for k in range(g.nodes[user].first_edge, g.nodes[user].end_edge):
        edge = &g.edges[k]
        if edge.source == NO_NODE:
            continue
        source = &s.nodes[edge.source]
        deadline = s.nodes[user].deadline - max(
            <int32_t>edge.latency, <int32_t>g.nodes[edge.source].cost.issue
        )
        if deadline < source.deadline:
            source.deadline = deadline
            source.is_urgent |= s.nodes[user].is_urgent


cdef inline int64_t keyed(int64_t key, int32_t node) noexcept nogil:
    """The node is the low half, so the present order breaks ties."""
    return key * (1LL << 32) + node


cdef inline int64_t priority(const ListScheduler* s, int32_t node) noexcept nogil:
    """The lowest goes first. Loads that are due at about the same time keep their order, which is
    usually that of their addresses."""
    cdef uint32_t pipe = s.graph.nodes[node].cost.pipe
    cdef int64_t deadline = s.nodes[node].deadline
    if pipe == MATRIX_PIPE and s.strategy & MATRIX_FIRST:
        deadline -= 2 * HEAD_START
    elif is_memory_pipe(pipe) and s.strategy & MEMORY_FIRST:
        deadline -= HEAD_START
    elif pipe == VECTOR_MEMORY_PIPE and s.graph.nodes[node].is_load:
        deadline &= -<int64_t>LOAD_GRANULE
    return keyed(deadline, node)


# The queues

cdef inline void release(ListScheduler* s, int32_t node) noexcept nogil:
    """Most nodes are issued as the head before anything asks for a heap, so they wait in a list."""
    if not s.nodes[node].stays:
        s.released.push(s.graph.function.arena, node)
        s.urgent_count += s.nodes[node].is_urgent


cdef void release_constants(ListScheduler* s, int32_t user) noexcept nogil:
    cdef uint32_t k
    for k in range(s.graph.nodes[user].first_edge, s.graph.nodes[user].end_edge):
        source = s.graph.edges[k].source
        if source != NO_NODE and s.nodes[source].is_constant and s.nodes[source].stays:
            s.nodes[source].stays = False
            release(s, source)


cdef inline uint32_t operands_ready(const ListScheduler* s, int32_t node) noexcept nogil:
    state = &s.nodes[node]
    if state.ready_slot <= s.slot:
        return state.ready
    interval = s.graph.function.target.timing.issue_interval
    return max(state.ready, s.clock + (state.ready_slot - s.slot) * interval)


cdef inline uint32_t start_of(const ListScheduler* s, int32_t node) noexcept nogil:
    """Unless accesses are paced, they wait in their unit's queue and the wave goes on."""
    cdef uint32_t pipe = s.graph.nodes[node].cost.pipe
    cdef uint32_t start = max(s.clock, operands_ready(s, node))
    if is_memory_pipe(pipe) and not s.strategy & PACED:
        return start
    return max(start, s.free_at[pipe])


cdef inline uint32_t queue_of(const ListScheduler* s, int32_t index) noexcept nogil:
    node = &s.graph.nodes[index]
    if node.is_load or node.cost.pipe == MATRIX_PIPE:
        return node.cost.pipe
    if node.cost.pipe >= LDS_PIPE:
        return STORE_QUEUES + node.cost.pipe - LDS_PIPE
    return <uint32_t>ADDRESS_QUEUE if s.nodes[index].is_urgent else node.cost.pipe


cdef inline void enqueue(ListScheduler* s, int32_t node, uint32_t now) noexcept nogil:
    if s.pressure.is_issued[node]:
        return
    cdef uint32_t ready = operands_ready(s, node), queue
    if ready > now:
        heap_push(s.graph.function.arena, &s.pending, keyed(ready, node))
    else:
        queue = queue_of(s, node)
        heap_push(s.graph.function.arena, &s.queues[queue], priority(s, node))
        s.used_queues |= 1 << queue


cdef inline void fill_queues(ListScheduler* s, uint32_t now) noexcept nogil:
    for node in s.released:
        enqueue(s, node, now)
    s.released.size = 0
    while s.pending.size and s.pending[0] >> 32 <= now:
        enqueue(s, <int32_t>heap_pop(&s.pending), now)


cdef void park(ListScheduler* s, int32_t node) noexcept nogil:
    """The node leaves the queues until it may have room, or else until it is the head."""
    state = &s.nodes[node]
    state.times_parked += 1
    if state.times_parked <= MOST_PARKINGS and state.room_from < node:
        state.next_parked = s.nodes[state.room_from].first_parked
        s.nodes[state.room_from].first_parked = node


cdef inline void advance_head(ListScheduler* s) noexcept nogil:
    while s.head < s.graph.count and s.pressure.is_issued[s.head]:
        s.head += 1
        parked = s.nodes[s.head].first_parked  # The terminator leaves room for one more node.
        while parked != NO_NODE and s.head < s.graph.count:
            s.released.push(s.graph.function.arena, parked)
            parked = s.nodes[parked].next_parked


# Choosing

cdef inline int32_t choose(ListScheduler* s) noexcept nogil:
    cdef uint32_t head_start = start_of(s, s.head)
    if head_start == s.clock and s.urgent_count == 0 and not s.strategy & PACED:
        return s.head
    if s.graph.nodes[s.head].instr.flags & WHOLE_WAVE:
        return s.head  # Other code among such instructions would need exec switched twice.
    return hold_contests(s, head_start)


cdef int32_t hold_contests(ListScheduler* s, uint32_t head_start) noexcept nogil:
    """Goes from one cycle in which something changes to the next, until some node can start."""
    cdef Contest contest = Contest(s.clock, NO_NODE, 0, NO_NODE)
    cdef uint32_t queues, queue
    while True:
        fill_queues(s, contest.now)
        contest.winner = s.head if head_start <= contest.now else <int32_t>NO_NODE
        contest.next_event, queues = head_start, s.used_queues
        while queues:
            queue = trailing_zeros(queues)
            queues &= queues - 1
            enter_first(s, queue, &contest)
        if contest.winner != NO_NODE:
            return contest.winner
        contest.now = contest.next_event
        if s.pending.size:
            contest.now = min(contest.now, <uint32_t>(s.pending[0] >> 32))


cdef inline void enter_first(ListScheduler* s, uint32_t queue, Contest* contest) noexcept nogil:
    """Loads and their addresses wait for room in the order of their deadlines, so that none takes
    the registers of one that is needed sooner. Other work steps aside if it has no room."""
    heap = &s.queues[queue]
    cdef int32_t node
    while heap.size:
        node = <int32_t>heap.items[0]
        if s.pressure.is_issued[node]:
            heap_pop(heap)
            continue
        start = start_of(s, node)
        if start > contest.now:
            contest.next_event = min(contest.next_event, start)
            return
        if contest.winner != NO_NODE and priority(s, contest.winner) <= heap.items[0]:
            return
        if queue == ADDRESS_QUEUE and comes_after(s, node, contest.starved_load):
            return
        if has_room(s, node):
            contest.winner = node
            return
        if s.graph.nodes[node].is_load:
            contest.starved_load = node
        if s.graph.nodes[node].is_load or queue == ADDRESS_QUEUE:
            return
        heap_pop(heap)
        park(s, node)
    s.used_queues &= ~(1 << queue)


cdef inline bint comes_after(const ListScheduler* s, int32_t node, int32_t load) noexcept nogil:
    return load != NO_NODE and node > load and s.nodes[node].deadline > s.nodes[load].deadline


cdef inline bint is_due(const ListScheduler* s, int32_t node) noexcept nogil:
    """A load that the work in hand would still cover later on does no more than fill a stall."""
    return s.nodes[node].is_urgent and s.nodes[node].deadline <= s.nodes[s.head].turn + LEAD


cdef inline BankDwords limits_for(const ListScheduler* s, int32_t node) noexcept nogil:
    cdef BankDwords limits = s.allowance.for_loads
    cdef uint32_t bank
    if s.strategy & SPARING and s.graph.nodes[node].cost.pipe == VECTOR_MEMORY_PIPE:
        limits.of[<int>Bank.VGPR] -= SPARED_VGPRS
    for bank in range(0 if is_due(s, node) else TRACKED_BANKS):
        taken = max(s.allowance.for_stalls.of[bank], s.pressure.peak.of[bank])
        limits.of[bank] = min(limits.of[bank], taken)
    return limits


cdef bint has_room(ListScheduler* s, int32_t node) noexcept nogil:
    state = &s.nodes[node]
    cdef int32_t window = LOAD_WINDOW if state.is_urgent else STALL_WINDOW
    if state.room_from > s.head:
        return False
    if node - s.head > window:
        state.room_from = node - window
        return False
    limits = limits_for(s, node)
    state.room_from = room_from(s.pressure, node, s.head, &limits)
    if state.room_from <= s.head:
        return True
    if is_due(s, node):
        s.result.lacked_vgprs = True
    elif state.is_urgent:
        state.room_from = s.head + 1  # It may be due by then.
    return False


# Issuing

cdef inline void issue(ListScheduler* s, int32_t index) noexcept nogil:
    g, node, state = s.graph, &s.graph.nodes[index], &s.nodes[index]
    cdef uint32_t start = start_of(s, index), k = node.successors
    cdef uint32_t in_unit = max(start, s.free_at[node.cost.pipe])
    if index != s.head:
        issue_early(s.pressure, index, s.head)
        s.result.moves.push(g.function.arena, Overtaking(index, s.head))
    s.pressure.is_issued[index] = True
    if not state.stays:
        s.urgent_count -= state.is_urgent
    s.clock, s.free_at[node.cost.pipe] = start + node.cost.issue, in_unit + node.cost.busy
    s.slot = max(s.slot, state.ready_slot) + (node.cost.pipe != NO_PIPE)
    state.delivery = in_unit + node.cost.latency
    while k:
        edge = &g.edges[k]
        user = &s.nodes[edge.user]
        if edge.latency:
            user.ready = max(user.ready, in_unit + edge.latency)
        user.ready_slot = max(user.ready_slot, s.slot + edge.wait_states)
        user.unissued -= 1
        user.constants -= state.is_constant
        if user.unissued == 0:
            release(s, edge.user)
        elif user.unissued == user.constants and user.ready < s.clock + LEAD:
            release_constants(s, edge.user)
        k = edge.next_from_source
