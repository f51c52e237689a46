"""Each stretch between two effects is issued in order, against a clock. When the next step would
stall, a later one that can start sooner goes first, if its result has a register to wait in.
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
    SHORTEST_STRETCH = 3  # a step, one that waits for it, and a filler
    SECTION = 8  # steps that share a count of live registers
    REACH = 3  # further words of `available` that are searched
    MOST_CANDIDATES = 24
    MEMORIES = 3
    OUTSIDE = -1  # the step that stands for all before the stretch; it is never issued

# A step's need of a value, or of a store. The links are indices, and edge 0 ends a list.
cdef struct Edge:
    int32_t user
    uint32_t next  # from the same step
    uint32_t earlier  # that reads the same value

cdef struct Step:
    Instr* instr  # NULL once it is issued
    uint32_t pending  # edges from steps that are not issued; one more if it may not move
    uint32_t ready  # when those that are issued have delivered
    uint32_t edges
    uint16_t cycles  # to issue it; 0 for a pseudo-instruction, which is expected to vanish
    uint16_t delay  # from then until it delivers

cdef struct Dwords:
    int32_t of[2]  # by Bank

# These count from the start of the function, so that no stretch has to clear them.
cdef struct History:
    uint32_t step  # one more than the one that defines the value
    uint32_t last_edge
    bint ends_life  # that read

cdef struct Filler:
    Function* function
    const OpInfo* infos
    const Encoding* encodings
    const int32_t* budget
    History* histories  # by value
    Step* steps
    int32_t count
    uint32_t earlier_steps  # of other stretches
    Vec[Edge] edges
    uint32_t earlier_edges
    Dwords* peaks  # for each section: the most that are live
    uint64_t* available  # a bit for each step that may move and needs no other
    int32_t writers[MEMORIES]  # for each Memory, one more than the latest step to write it
    uint32_t clock
    uint32_t vector_issue
    Timing timing
    uint32_t moved


cdef uint32_t fill_stalls(Function* function, const int32_t* budget) noexcept nogil:
    cdef Filler* f = function.arena.make[Filler]()
    cdef uint32_t longest = 0
    arena = function.arena
    for block in function.blocks:
        longest = max(longest, block.instrs.size)
    f.function, f.budget, f.histories = function, budget, arena.make[History](function.values.size)
    f.steps, f.peaks = arena.make[Step](longest + 1) + 1, arena.make[Dwords](longest // SECTION + 1)
    f.available = arena.make[uint64_t](longest // 64 + 1)
    f.edges.reserve(arena, 2 * longest)
    f.edges.push(arena, Edge(OUTSIDE, 0, 0))
    f.infos, f.encodings = op_info(Opcode.NO_OPCODE), encoding_of(function.target, Opcode.NO_OPCODE)
    f.vector_issue = function.target.wave_size // function.target.timing.simd_lanes
    f.timing = function.target.timing
    for block in function.blocks:
        if block.instrs.size > SHORTEST_STRETCH:
            fill_block(f, block)
    return f.moved


cdef void fill_block(Filler* f, MBlock* block) noexcept nogil:
    cdef uint32_t traits
    for instr in block.instrs:
        traits = f.infos[instr.op].traits
        if traits & Trait.HAS_EFFECT or instr.flags & ORDERED:
            if f.count:
                issue_stretch(f)
        elif not is_at_entry(instr):
            add_step(f, instr, traits)


# The dependences

cdef inline uint32_t since(uint32_t number, uint32_t earlier) noexcept nogil:
    return max(number, earlier) - earlier


cdef inline uint32_t add_edge(
    Filler* f, int32_t source, int32_t user, uint32_t earlier
) noexcept nogil:
    """Returns whether the user must wait."""
    cdef uint32_t index = f.edges.size
    f.edges.items[index] = Edge(user, f.steps[source].edges, earlier)
    f.steps[source].edges, f.edges.size = index, index + 1
    return source != OUTSIDE


cdef inline uint32_t binds(const Operand* operand) noexcept nogil:
    """Nonzero if its value keeps an instruction in its place: it is pinned, SCC or whole-wave."""
    return (operand.reg ^ NO_REG) | (operand.value.bank > Bank.VGPR)


cdef void add_step(Filler* f, Instr* instr, uint32_t traits) noexcept nogil:
    cdef int32_t index = f.count
    cdef uint32_t format = f.encodings[instr.op].format, first_edge = f.edges.size, i
    cdef uint32_t pending = 0, bound = 0
    f.edges.reserve(f.function.arena, first_edge + instr.use_count + MEMORIES)
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if use.kind == OperandKind.VALUE:
            history = &f.histories[use.value.id]
            earlier = since(history.last_edge, f.earlier_edges)
            history.last_edge, history.ends_life = f.earlier_edges + f.edges.size, use.is_last
            pending += add_edge(f, since(history.step, f.earlier_steps) - 1, index, earlier)
            bound |= binds(use)
    bound |= f.edges.size == first_edge  # a constant gains nothing
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE:
            f.histories[instr.defs[i].value.id].step = f.earlier_steps + index + 1
            bound |= binds(&instr.defs[i])
    if traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        pending += order_access(f, instr, memory_of(format, traits), traits)
    step = &f.steps[index]
    step.instr, step.ready, step.edges = instr, 0, 0
    step.pending = pending + ((bound != 0) | (not may_move(instr, format, traits)))
    time_step(f, step, format, traits)
    peak = &f.peaks[<uint32_t>index // SECTION]
    for i in range(2):
        peak.of[i] = max(peak.of[i], <int32_t>instr.live_after[i])
    offer(f, index)
    f.count = index + 1


cdef uint32_t order_access(
    Filler* f, const Instr* instr, uint32_t memories, uint32_t traits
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
    """Nothing scalar but loads and copies, and nothing that needs other lanes but through LDS."""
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


cdef inline void time_step(Filler* f, Step* step, uint32_t format, uint32_t traits) noexcept nogil:
    instr = step.instr
    step.cycles, step.delay = format != Format.PSEUDO, 0
    if is_valu(format):
        step.cycles = f.vector_issue * (f.timing.slow_rate if traits & Trait.TRANSCENDENTAL else 1)
        step.delay = f.timing.vector_pipeline + f.timing.mask_delay * in_bank(instr.defs, Bank.SGPR)
    if traits & Trait.MATRIX:
        step.cycles = f.timing.typical_matrix
    if format == Format.DS:
        step.delay = f.timing.lds_load if instr.def_count else 0
    elif traits & Trait.READS_MEMORY:
        step.delay = f.timing.scalar_load if format == Format.SMEM else f.timing.vector_load


cdef inline void offer(Filler* f, uint32_t index) noexcept nogil:
    f.available[index >> 6] |= <uint64_t>(f.steps[index].pending == 0) << (index & 63)


# Issuing

cdef void issue_stretch(Filler* f) noexcept nogil:
    cdef uint32_t count = f.count, head = 0, index
    f.clock = 0
    while head < count:
        instr, index = f.steps[head].instr, head
        if instr != NULL:
            if f.steps[head].ready > f.clock and not instr.flags & WHOLE_WAVE:
                index = choose_filler(f, head)
            issue(f, index)
        head += index == head
    for index in range((count + SECTION - 1) // SECTION):
        f.peaks[index] = Dwords([0, 0])
    f.earlier_steps, f.earlier_edges = f.earlier_steps + count, f.earlier_edges + f.edges.size - 1
    f.count, f.edges.size = 0, 1
    f.writers[0] = f.writers[1] = f.writers[2] = 0


cdef inline void issue(Filler* f, uint32_t index) noexcept nogil:
    step = &f.steps[index]
    cdef uint32_t end = max(f.clock, step.ready) + step.cycles, i = step.edges
    cdef uint32_t delivery = end + step.delay if step.cycles else step.ready
    f.clock = end if step.cycles else f.clock
    step.instr = NULL
    f.available[index >> 6] &= ~(1ULL << (index & 63))
    while i:
        edge = &f.edges[i]
        user = &f.steps[edge.user]
        user.ready, user.pending = max(user.ready, delivery), user.pending - 1
        offer(f, edge.user)
        i = edge.next


cdef inline uint32_t choose_filler(Filler* f, uint32_t head) noexcept nogil:
    """The first that can start at once, or else the soonest. It is moved before the head."""
    cdef uint32_t best = head, soonest = f.steps[head].ready, tried = 0, word = head >> 6, index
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
        if f.steps[index].ready < soonest:
            growth = growth_by(f, f.steps[index].instr, head)
            if has_room(f, growth, head, index):
                best, soonest, taken = index, f.steps[index].ready, growth
                if soonest <= f.clock:
                    break
    if best != head:
        bring_forward(f, best, head, taken)
    return best


cdef void bring_forward(Filler* f, uint32_t index, uint32_t head, Dwords growth) noexcept nogil:
    cdef uint32_t section
    filler, block = f.steps[index].instr, f.steps[head].instr.block
    for section in range(head // SECTION, index // SECTION + 1):
        f.peaks[section].of[0] += growth.of[0]
        f.peaks[section].of[1] += growth.of[1]
    block.instrs.remove(filler)
    insert(block, f.steps[head].instr, filler)
    block.is_scanned = False
    f.moved += 1


cdef inline bint dies_next(Filler* f, const Value* value, int32_t head) noexcept nogil:
    """Whether one read is all that is left of its life."""
    history = &f.histories[value.id]
    cdef const Edge* edge = &f.edges[history.last_edge - f.earlier_edges]
    cdef uint32_t left = 0
    if not history.ends_life:
        return False
    while edge.user >= head and left < 2:
        left += f.steps[edge.user].instr != NULL
        edge = &f.edges[edge.earlier]
    return left == 1


cdef inline Dwords growth_by(Filler* f, const Instr* instr, uint32_t head) noexcept nogil:
    """Of one that may move, whose values are all in SGPRs and VGPRs."""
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


cdef inline bint has_room(Filler* f, Dwords growth, uint32_t head, uint32_t index) noexcept nogil:
    cdef int32_t sgprs = f.budget[0] - growth.of[0] if growth.of[0] > 0 else INT32_MAX
    cdef int32_t vgprs = f.budget[1] - growth.of[1] if growth.of[1] > 0 else INT32_MAX
    cdef uint32_t section
    for section in range(head // SECTION, index // SECTION + 1):
        if (f.peaks[section].of[0] > sgprs) | (f.peaks[section].of[1] > vgprs):
            return False
    return True
