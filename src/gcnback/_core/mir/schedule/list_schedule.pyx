"""Top-down list scheduling (Gibbons and Muchnick, 1986), with the present order as the priority.

Each region between two effects is issued in order, against a clock. When the next instruction would
stall, a later one that can start sooner goes first, if its result has a register to wait in. There
is no model of the units and no critical path, and only a few candidates near the head are tried.
"""
from libc.stdint cimport INT32_MAX, uint16_t, uint64_t

from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, WHOLE_WAVE, Bank, Instr, MBlock, Operand, OperandKind, Value, in_bank,
    insert,
)
from gcnback._core.mir.liveness cimport footprint, is_at_entry
from gcnback._core.mir.schedule.memory_classes cimport memory_of
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport trailing_zeros
from gcnback._core.target.isa.inst cimport NO_REG
from gcnback._core.target.isa.opcode cimport (
    Encoding, Format, OpInfo, Opcode, Trait, encoding_of, is_valu, op_info,
)
from gcnback._core.target.processor cimport Timing

cdef enum:
    SHORTEST_REGION = 3  # a node, one that waits for it, and one to go between
    SECTION = 8  # nodes that share a count of live registers
    REACH = 3  # further words of `available` that are searched
    MOST_CANDIDATES = 24
    MEMORIES = 3
    OUTSIDE = -1  # the node that stands for all before the region; it is never issued

# A node's need of a value, or of a store. The links are indices, and edge 0 ends a list.
cdef struct Edge:
    int32_t user
    uint32_t next  # from the same node
    uint32_t earlier  # that reads the same value

cdef struct ListNode:
    Instr* instr  # NULL once it is issued
    uint32_t pending  # edges from nodes that are not issued; one more if it may not move
    uint32_t ready  # when those that are issued have delivered
    uint32_t edges
    uint16_t cycles  # to issue it; 0 for a pseudo-instruction, which is expected to vanish
    uint16_t delay  # from then until it delivers

cdef struct Dwords:
    int32_t of[2]  # by Bank

# What is known of a value. Nodes and edges are numbered here from the start of the function, so
# that no region has to clear anything: `since` turns a number from an earlier region into 0.
cdef struct ValueHistory:
    uint32_t node  # one more than the number of the node that defines it
    uint32_t last_edge  # the number of the edge of its latest read
    bint ends_life  # that read is its last

cdef struct ListScheduler:
    Function* function
    const OpInfo* infos
    const Encoding* encodings
    const int32_t* budget
    ValueHistory* histories  # by value
    ListNode* nodes
    int32_t count
    uint32_t earlier_nodes  # of other regions
    Vec[Edge] edges
    uint32_t earlier_edges
    Dwords* peaks  # for each section: the most that are live
    uint64_t* available  # a bit for each node that may move and needs no other
    int32_t writers[MEMORIES]  # for each Memory, one more than the latest node to write it
    uint32_t clock
    uint32_t vector_issue
    Timing timing
    uint32_t moved


cdef uint32_t fill_stalls(Function* function, const int32_t* budget) noexcept nogil:
    cdef ListScheduler* f = function.arena.make[ListScheduler]()
    cdef uint32_t longest = 0
    arena = function.arena
    for block in function.blocks:
        longest = max(longest, block.instrs.size)
    f.function, f.budget = function, budget
    f.histories = arena.make[ValueHistory](function.values.size)
    f.nodes = arena.make[ListNode](longest + 1) + 1  # the one before the first is OUTSIDE
    f.peaks = arena.make[Dwords](longest // SECTION + 1)
    f.available = arena.make[uint64_t](longest // 64 + 1)
    f.edges.reserve(arena, 2 * longest)
    f.edges.push(arena, Edge(OUTSIDE, 0, 0))
    f.infos, f.encodings = op_info(Opcode.NO_OPCODE), encoding_of(function.target, Opcode.NO_OPCODE)
    f.vector_issue = function.target.wave_size // function.target.timing.simd_lanes
    f.timing = function.target.timing
    for block in function.blocks:
        if block.instrs.size > SHORTEST_REGION:
            fill_block(f, block)
    return f.moved


cdef void fill_block(ListScheduler* f, MBlock* block) noexcept nogil:
    cdef uint32_t traits
    for instr in block.instrs:
        traits = f.infos[instr.op].traits
        if traits & Trait.HAS_EFFECT or instr.flags & ORDERED:
            if f.count:
                issue_region(f)
        elif not is_at_entry(instr):
            add_node(f, instr, traits)


# The dependences

cdef inline uint32_t since(uint32_t number, uint32_t earlier) noexcept nogil:
    return max(number, earlier) - earlier


cdef inline uint32_t add_edge(
    ListScheduler* f, int32_t source, int32_t user, uint32_t earlier
) noexcept nogil:
    """Returns whether the user must wait."""
    cdef uint32_t index = f.edges.size
    f.edges.items[index] = Edge(user, f.nodes[source].edges, earlier)
    f.nodes[source].edges, f.edges.size = index, index + 1
    return source != OUTSIDE


cdef inline bint binds(const Operand* operand) noexcept nogil:
    """An operand that is precoloured, SCC or whole-wave keeps its instruction in its place."""
    return operand.reg != NO_REG or operand.value.bank > Bank.VGPR


cdef void add_node(ListScheduler* f, Instr* instr, uint32_t traits) noexcept nogil:
    cdef int32_t index = f.count
    cdef uint32_t format = f.encodings[instr.op].format, first_edge = f.edges.size, i
    cdef uint32_t pending = 0
    cdef bint bound = False
    f.edges.reserve(f.function.arena, first_edge + instr.use_count + MEMORIES)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE:
            history = &f.histories[use.value.id]
            earlier = since(history.last_edge, f.earlier_edges)
            history.last_edge, history.ends_life = f.earlier_edges + f.edges.size, use.is_last
            pending += add_edge(f, since(history.node, f.earlier_nodes) - 1, index, earlier)
            bound |= binds(use)
    bound |= f.edges.size == first_edge  # a constant gains nothing
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE:
            f.histories[instr.defs[i].value.id].node = f.earlier_nodes + index + 1
            bound |= binds(&instr.defs[i])
    if traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        pending += order_access(f, instr, memory_of(format, traits), traits)
    node = &f.nodes[index]
    node.instr, node.ready, node.edges = instr, 0, 0
    node.pending = pending + (bound or not may_move(instr, format, traits))
    time_node(f, node, format, traits)
    peak = &f.peaks[<uint32_t>index // SECTION]
    for i in range(2):
        peak.of[i] = max(peak.of[i], <int32_t>instr.live_after[i])
    offer(f, index)
    f.count = index + 1


cdef uint32_t order_access(
    ListScheduler* f, const Instr* instr, uint32_t memories, uint32_t traits
) noexcept nogil:
    """Only loads move, and only upwards. Returns for how many stores this one waits."""
    cdef uint32_t count = 0, i
    for i in range(MEMORIES):
        if traits & Trait.WRITES_MEMORY:
            f.writers[i] = f.count + 1 if memories >> i & 1 else f.writers[i]
        elif f.writers[i] and memories >> i & 1 and not instr.flags & READS_CONSTANT:
            count += add_edge(f, f.writers[i] - 1, f.count, 0)
    return count


cdef inline bint may_move(const Instr* instr, uint32_t format, uint32_t traits) noexcept nogil:
    """Of scalar code only loads and copies may, and of what needs other lanes only LDS accesses."""
    cdef uint32_t stays = Trait.WRITES_MEMORY | Trait.MATRIX
    if instr.flags & WHOLE_WAVE:
        return False
    if format == Format.DS:
        return not traits & stays
    if traits & (stays | Trait.CROSS_LANE):
        return False
    if is_valu(format) or traits & Trait.READS_MEMORY:
        return True
    return instr.op == Opcode.P_COPY or instr.op == Opcode.P_BUILD


cdef inline void time_node(
    ListScheduler* f, ListNode* node, uint32_t format, uint32_t traits
) noexcept nogil:
    instr = node.instr
    node.cycles, node.delay = format != Format.PSEUDO, 0
    if is_valu(format):
        node.cycles = f.vector_issue * (f.timing.slow_rate if traits & Trait.TRANSCENDENTAL else 1)
        node.delay = f.timing.vector_pipeline + f.timing.mask_delay * in_bank(instr.defs, Bank.SGPR)
    if traits & Trait.MATRIX:
        node.cycles = f.timing.typical_matrix
    if format == Format.DS:
        node.delay = f.timing.lds_load if instr.def_count else 0
    elif traits & Trait.READS_MEMORY:
        node.delay = f.timing.scalar_load if format == Format.SMEM else f.timing.vector_load


cdef inline void offer(ListScheduler* f, uint32_t index) noexcept nogil:
    f.available[index >> 6] |= <uint64_t>(f.nodes[index].pending == 0) << (index & 63)


# Issuing

cdef void issue_region(ListScheduler* f) noexcept nogil:
    cdef uint32_t count = f.count, head = 0, index
    f.clock = 0
    while head < count:
        instr, index = f.nodes[head].instr, head
        if instr != NULL:
            if f.nodes[head].ready > f.clock and not instr.flags & WHOLE_WAVE:
                index = choose_candidate(f, head)
            issue(f, index)
        head += index == head
    for index in range((count + SECTION - 1) // SECTION):
        f.peaks[index] = Dwords([0, 0])
    f.earlier_nodes, f.earlier_edges = f.earlier_nodes + count, f.earlier_edges + f.edges.size - 1
    f.count, f.edges.size = 0, 1
    f.writers[0] = f.writers[1] = f.writers[2] = 0


cdef inline void issue(ListScheduler* f, uint32_t index) noexcept nogil:
    node = &f.nodes[index]
    cdef uint32_t end = max(f.clock, node.ready) + node.cycles, i = node.edges
    cdef uint32_t delivery = end + node.delay if node.cycles else node.ready
    f.clock = end if node.cycles else f.clock
    node.instr = NULL
    f.available[index >> 6] &= ~(1ULL << (index & 63))
    while i:
        edge = &f.edges[i]
        user = &f.nodes[edge.user]
        user.ready, user.pending = max(user.ready, delivery), user.pending - 1
        offer(f, edge.user)
        i = edge.next


cdef inline uint32_t choose_candidate(ListScheduler* f, uint32_t head) noexcept nogil:
    """Takes the first that can start at once, or else the soonest, and moves it before the head."""
    cdef uint32_t best = head, soonest = f.nodes[head].ready, tried = 0, word = head >> 6, index
    cdef uint32_t last_word = min(word + REACH, (<uint32_t>f.count - 1) >> 6)
    cdef uint64_t bits = f.available[word]
    cdef Dwords taken = Dwords([0, 0]), growth
    while tried < MOST_CANDIDATES and (bits or word < last_word):
        if not bits:
            word += 1
            bits = f.available[word]
            continue
        index, tried = 64 * word + trailing_zeros(bits), tried + 1
        bits &= bits - 1
        if f.nodes[index].ready < soonest:
            growth = growth_by(f, f.nodes[index].instr, head)
            if has_room(f, growth, head, index):
                best, soonest, taken = index, f.nodes[index].ready, growth
                if soonest <= f.clock:
                    break
    if best != head:
        bring_forward(f, best, head, taken)
    return best


cdef void bring_forward(
    ListScheduler* f, uint32_t index, uint32_t head, Dwords growth
) noexcept nogil:
    cdef uint32_t section
    candidate, block = f.nodes[index].instr, f.nodes[head].instr.block
    for section in range(head // SECTION, index // SECTION + 1):
        f.peaks[section].of[0] += growth.of[0]
        f.peaks[section].of[1] += growth.of[1]
    block.instrs.remove(candidate)
    insert(block, f.nodes[head].instr, candidate)
    block.is_scanned = False
    f.moved += 1


cdef inline bint dies_next(ListScheduler* f, const Value* value, int32_t head) noexcept nogil:
    """Is one read all that is left of its live interval?"""
    history = &f.histories[value.id]
    cdef const Edge* edge = &f.edges[history.last_edge - f.earlier_edges]
    cdef uint32_t left = 0
    if not history.ends_life:
        return False
    while edge.user >= head and left < 2:
        left += f.nodes[edge.user].instr != NULL
        edge = &f.edges[edge.earlier]
    return left == 1


cdef inline Dwords growth_by(ListScheduler* f, const Instr* instr, uint32_t head) noexcept nogil:
    """The instruction may move, so its values are all in SGPRs and VGPRs."""
    cdef Dwords growth = Dwords([0, 0])
    cdef uint32_t i
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE:
            value = instr.defs[i].value
            growth.of[value.bank] += footprint(f.function.target, value)
    for i in range(instr.use_count):
        value = instr.uses[i].value
        if instr.uses[i].kind == OperandKind.VALUE and dies_next(f, value, head):
            growth.of[value.bank] -= footprint(f.function.target, value)
    return growth


cdef inline bint has_room(
    ListScheduler* f, Dwords growth, uint32_t head, uint32_t index
) noexcept nogil:
    cdef int32_t sgprs = f.budget[0] - growth.of[0] if growth.of[0] > 0 else INT32_MAX
    cdef int32_t vgprs = f.budget[1] - growth.of[1] if growth.of[1] > 0 else INT32_MAX
    cdef uint32_t section
    for section in range(head // SECTION, index // SECTION + 1):
        if f.peaks[section].of[0] > sgprs or f.peaks[section].of[1] > vgprs:
            return False
    return True
