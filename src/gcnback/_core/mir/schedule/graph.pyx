"""Builds the dependence graph in one forward walk, as table-driven builders do (Smotherman and
others, "Efficient DAG Construction and Heuristic Calculation for Instruction Scheduling", 1991).

MIR is in SSA form, so registers give only true dependences, but for a phi's next value. Every other
order goes through a channel, with the usual rule: a reader follows the last writer, and a writer
follows that and the readers since. Each reader is followed once, so the number of edges is linear.

| Channel        | Writers                             | Readers                            |
| -------------- | ----------------------------------- | ---------------------------------- |
| a memory       | stores                              | loads                              |
| fences         | barriers, waits, ordered accesses   | all accesses                       |
| copies to LDS  | asynchronous ones, and their marks  | earlier accesses to LDS            |
| SCC            | what sets it for a use, and the use | what only clobbers it              |
| a kind of work | a p_sched_barrier that stops it     | the instructions of that kind      |

Any other effect ends the region. Exec changes only in a terminator, so it needs no channel.
"""
from cython cimport unlikely

from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, WHOLE_WAVE, Bank, MBlock, Operand, OperandKind, insert,
)
from gcnback._core.mir.liveness cimport is_phi
from gcnback._core.mir.schedule.costs cimport issue_cost, pipes_drained_by, wait_states_between
from gcnback._core.mir.schedule.hints cimport (
    COPY_WORK, hint_mask, is_hint, kinds_named_by, work_kind,
)
from gcnback._core.mir.schedule.memory_classes cimport IN_LDS, are_apart, is_fence, memory_of
from gcnback._core.support.bits cimport count_ones
from gcnback._core.target.isa.inst cimport ASYNC_COPY, NO_REG
from gcnback._core.target.isa.opcode cimport Opcode, Trait, encoding_of, op_info
from gcnback._core.target.model.costs cimport MATRIX_PIPE, VECTOR_MEMORY_PIPE, is_memory_pipe
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    MOST_STORES_PASSED = 32  # A load is compared with no more, which keeps the time linear.
    ACCESSES = Trait.READS_MEMORY | Trait.WRITES_MEMORY


cdef RegionGraph* new_region_graph(Function* function) noexcept nogil:
    cdef RegionGraph* g = function.arena.make[RegionGraph]()
    for block in function.blocks:
        g.capacity = max(g.capacity, block.instrs.size)
    g.function = function
    g.infos, g.encodings = op_info(Opcode.NO_OPCODE), encoding_of(function.target, Opcode.NO_OPCODE)
    g.has_wait_states = has(function.target, Feature.WAIT_STATE_HAZARDS)
    g.issue_interval = function.target.timing.issue_interval
    g.values = function.arena.make[RegionValue](function.values.size)
    g.nodes = function.arena.make[GraphNode](g.capacity)
    g.edges.reserve(function.arena, 2 * g.capacity)
    for block in function.blocks:
        if block.loop_depth and block.linear_preds.size > 1:
            note_next_values(g, block)
    return g


cdef void note_next_values(RegionGraph* g, MBlock* block) noexcept nogil:
    cdef uint32_t i
    phi = block.instrs.first
    while is_phi(phi):
        for i in range(phi.use_count):
            use = &phi.uses[i]
            if use.kind == OperandKind.VALUE and use.value.definition.block.index >= block.index:
                g.values[use.value.id].phi = phi.defs[0].value
        phi = phi.next


cdef void build_region(RegionGraph* g, Instr* first, bint ends_at_stores) noexcept nogil:
    cdef Instr* instr = first
    start_region(g)
    while not ends_region(g, instr, ends_at_stores):
        if unlikely(instr.op == Opcode.P_SCHED_BARRIER and not g.has_barrier_hints):
            g.has_barrier_hints, instr = True, first  # The kinds' channels were not kept so far.
            start_region(g)
        else:
            add_node(g, instr)
            instr = instr.next
    g.end = instr


cdef void reorder_region(RegionGraph* g, const int32_t* order) noexcept nogil:
    cdef int32_t i
    block = g.end.block
    for i in range(g.count):
        block.instrs.remove(g.nodes[order[i]].instr)
        insert(block, g.end, g.nodes[order[i]].instr)
    block.is_scanned = False


cdef void start_region(RegionGraph* g) noexcept nogil:
    cdef uint32_t i
    g.region += 1
    g.count, g.edges.size, g.grouped_kinds = 0, 1, 0
    g.last_stall = NO_NODE
    g.has_loads = g.has_matrix = g.asks_to_interleave = False
    for i in range(CHANNELS if g.has_barrier_hints else KIND_CHANNELS):
        g.channels[i].writer, g.channels[i].readers.size = NO_NODE, 0
    for i in range(PIPES):
        g.last_access[i] = NO_NODE


cdef inline bint ends_region(RegionGraph* g, const Instr* instr, bint at_stores) noexcept nogil:
    cdef uint32_t traits = g.infos[instr.op].traits
    if at_stores:
        return traits & (Trait.HAS_EFFECT | Trait.WRITES_MEMORY) or instr.flags & ORDERED
    if not traits & Trait.HAS_EFFECT:
        return False
    if instr.op == Opcode.P_SCHED_BARRIER:
        return hint_mask(instr) == 0
    return not is_fence(instr.op) and not is_hint(instr.op)


cdef inline void add_node(RegionGraph* g, Instr* instr) noexcept nogil:
    cdef uint32_t format = g.encodings[instr.op].format, traits = g.infos[instr.op].traits, i
    node = &g.nodes[g.count]
    node.instr, node.first_edge = instr, g.edges.size
    node.successors = node.predecessor_count = node.earliest = 0
    node.cost = issue_cost(g.function.target, instr, format, traits)
    node.is_load = is_memory_pipe(node.cost.pipe) and (
        instr.def_count != 0 or traits & Trait.LOADS_TO_LDS != 0
    )
    node.stays = instr.flags & WHOLE_WAVE
    g.has_loads |= node.is_load
    g.has_matrix |= traits & Trait.MATRIX != 0
    for i in range(instr.use_count):
        if instr.uses[i].kind == OperandKind.VALUE:
            add_use(g, node, &instr.uses[i])
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE:
            add_definition(g, node, &instr.defs[i])
    if unlikely(traits & (ACCESSES | Trait.HAS_EFFECT) or instr.flags & ORDERED):
        add_effects(g, node, format, traits)
    if unlikely(g.has_barrier_hints and not is_hint(instr.op)):
        read_channel(g, KIND_CHANNELS + work_kind(format, traits))
    cdef bint holds_unit = node.cost.busy > node.cost.issue and not is_memory_pipe(node.cost.pipe)
    if holds_unit or node.is_load or node.earliest:
        g.last_stall = g.count
    node.end_edge = g.edges.size
    g.count += 1


# Values

cdef inline Dependence* add_edge(RegionGraph* g, int32_t source, Value* value) noexcept nogil:
    """The user is the node that is being added."""
    cdef uint32_t index = g.edges.size
    g.edges.push(g.function.arena, Dependence(value, source, g.count, 0, 0, 0, 0))
    edge = &g.edges[index]
    if source != NO_NODE:
        edge.next_from_source, g.nodes[source].successors = g.nodes[source].successors, index
        g.nodes[g.count].predecessor_count += 1
    return edge


cdef inline bint is_constrained(const Operand* operand) noexcept nogil:
    """To stretch the life of a precoloured or whole-wave value would cost copies."""
    return operand.reg != NO_REG or operand.value.bank == Bank.WAVE_VGPR


cdef inline void add_use(RegionGraph* g, GraphNode* node, const Operand* use) noexcept nogil:
    if unlikely(use.value.bank == Bank.SCC_BIT):
        write_channel(g, SCC_CHANNEL)
    state = &g.values[use.value.id]
    if state.region != g.region:
        state.region, state.source, state.last_read, state.dies = g.region, NO_NODE, 0, False
    state.dies |= use.is_last
    node.stays |= is_constrained(use)
    if state.last_read >= node.first_edge:
        return
    edge = add_edge(g, state.source, use.value)
    edge.earlier_read, state.last_read = state.last_read, g.edges.size - 1
    if state.source == NO_NODE:
        node.earliest = max(node.earliest, max(state.arrival, g.start_cycle) - g.start_cycle)
        if unlikely(use.value.definition.op == Opcode.P_INLINE_ASM):
            follow(g, g.channels[<int>FENCE_CHANNEL].writer)  # It may wait for the assembly's load.
        return
    source = &g.nodes[state.source]
    edge.latency = source.cost.latency
    if g.has_wait_states and source.cost.pipe <= MATRIX_PIPE:
        edge.wait_states = wait_states_between(
            g.function.target, source.instr, source.cost.pipe, node.instr, node.cost.pipe, use
        )
    cdef uint32_t distance = g.count - state.source
    if distance * g.issue_interval < edge.latency or distance <= edge.wait_states:
        g.last_stall = g.count


cdef inline void add_definition(
    RegionGraph* g, GraphNode* node, const Operand* result
) noexcept nogil:
    state = &g.values[result.value.id]
    state.region, state.source, state.last_read, state.dies = g.region, g.count, 0, result.is_last
    node.stays |= is_constrained(result)
    if unlikely(state.phi != NULL and not node.is_load):
        follow_readers(g, &g.values[state.phi.id])
    if result.value.bank == Bank.SCC_BIT:
        if result.is_last:
            read_channel(g, SCC_CHANNEL)
        else:
            write_channel(g, SCC_CHANNEL)


cdef void follow_readers(RegionGraph* g, const RegionValue* phi) noexcept nogil:
    """A phi and its next value share a register unless they overlap, which would cost a copy."""
    cdef uint32_t read = phi.last_read if phi.region == g.region and phi.dies else 0
    while read:
        follow(g, g.edges[read].user)
        read = g.edges[read].earlier_read


# Channels

cdef void follow(RegionGraph* g, int32_t source) noexcept nogil:
    if source != NO_NODE and source != g.count:
        edge = add_edge(g, source, NULL)
        if g.drained >> g.nodes[source].cost.pipe & 1:
            edge.latency, g.last_stall = g.nodes[source].cost.latency, g.count


cdef inline void add_reader(RegionGraph* g, uint32_t channel) noexcept nogil:
    g.channels[channel].readers.push(g.function.arena, g.count)


cdef void read_channel(RegionGraph* g, uint32_t channel) noexcept nogil:
    follow(g, g.channels[channel].writer)
    add_reader(g, channel)


cdef void write_channel(RegionGraph* g, uint32_t channel) noexcept nogil:
    follow(g, g.channels[channel].writer)
    for reader in g.channels[channel].readers:
        follow(g, reader)
    g.channels[channel].writer, g.channels[channel].readers.size = g.count, 0


# Memory and hints

cdef void add_effects(
    RegionGraph* g, GraphNode* node, uint32_t format, uint32_t traits
) noexcept nogil:
    instr = node.instr
    if is_hint(instr.op):
        add_hint(g, node)
    elif instr.op == Opcode.P_ASYNC_MARK:
        read_channel(g, FENCE_CHANNEL)
        write_channel(g, COPY_CHANNEL)
    elif traits & Trait.HAS_EFFECT or instr.flags & ORDERED:
        add_fence(g, node)
    else:
        read_channel(g, FENCE_CHANNEL)
        if instr.mods.flags & ASYNC_COPY:
            add_asynchronous_copy(g, memory_of(instr, format, traits) & ~IN_LDS)
        else:
            add_access(g, node, memory_of(instr, format, traits), traits)
        g.last_access[node.cost.pipe] = g.count


cdef void add_fence(RegionGraph* g, GraphNode* node) noexcept nogil:
    """A wait for vector memory may be for loads that the region cannot see, so it stays."""
    cdef uint32_t pipe
    g.drained = pipes_drained_by(g.function.target, node.instr)
    write_channel(g, FENCE_CHANNEL)
    for pipe in range(PIPES):
        if g.drained >> pipe & 1:
            follow(g, g.last_access[pipe])
    if g.drained >> VECTOR_MEMORY_PIPE & 1 or node.instr.op == Opcode.P_ASYNC_WAIT:
        node.stays = True
    g.drained = 0


cdef void add_access(
    RegionGraph* g, GraphNode* node, uint32_t memories, uint32_t traits
) noexcept nogil:
    cdef uint32_t memory, channel
    node.earlier_store = NO_NODE
    for memory in range(KIND_CHANNELS - MEMORY_CHANNELS):
        if not memories >> memory & 1:
            continue
        channel = MEMORY_CHANNELS + memory
        if traits & Trait.WRITES_MEMORY:
            node.earlier_store = g.channels[channel].writer
            write_channel(g, channel)
        else:
            # No earlier store can affect such a load, but a later one may overwrite what it reads.
            if not node.instr.flags & READS_CONSTANT:
                follow(g, latest_conflict(g, node.instr, g.channels[channel].writer))
            add_reader(g, channel)
    if memories & IN_LDS:
        add_reader(g, COPY_CHANNEL)


cdef int32_t latest_conflict(RegionGraph* g, const Instr* load, int32_t store) noexcept nogil:
    """The stores to one memory keep their order, so the load need follow only this one."""
    cdef uint32_t _
    for _ in range(MOST_STORES_PASSED):
        if store == NO_NODE:
            break
        other = g.nodes[store].instr
        format = g.encodings[other.op].format
        if count_ones(memory_of(other, format, g.infos[other.op].traits)) > 1:
            break  # Its `earlier_store` may be of another channel.
        if not are_apart(load, g.encodings[load.op].format, other, format):
            break
        store = g.nodes[store].earlier_store
    return store


cdef void add_asynchronous_copy(RegionGraph* g, uint32_t sources) noexcept nogil:
    """It follows earlier accesses to LDS. Later ones need not follow it: only a wait for its mark
    lets them see what it writes."""
    cdef uint32_t memory
    write_channel(g, COPY_CHANNEL)
    for memory in range(KIND_CHANNELS - MEMORY_CHANNELS):
        if sources >> memory & 1:
            read_channel(g, MEMORY_CHANNELS + memory)


cdef void add_hint(RegionGraph* g, GraphNode* node) noexcept nogil:
    cdef uint32_t kinds = kinds_named_by(node.instr), kind
    if node.instr.op == Opcode.P_INTERLEAVE:
        g.asks_to_interleave = True
    elif node.instr.op == Opcode.P_SCHED_GROUP:
        g.grouped_kinds |= kinds
    else:
        for kind in range(WORK_KINDS):
            if not kinds >> kind & 1 and kind != COPY_WORK:
                write_channel(g, KIND_CHANNELS + kind)
