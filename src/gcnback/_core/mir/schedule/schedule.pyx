"""Scheduling before allocation trades registers for hidden latency. A wave hides latency by
starting its loads early, and a SIMD hides it by running more waves; both take registers.

1. Tuples that die in pieces are split, so that the demand counts only live dwords.
2. orders.pyx reorders the blocks whose demand would cost occupancy, for the least pressure.
3. If few waves are left, or values would be spilled, rematerialize.pyx computes some again.
4. The demand that is left gives an occupancy, which occupancy.pyx turns into a budget.
5. list_schedule.pyx schedules each region within the budget. A loop with matrix instructions is
   scheduled by several strategies, and the one with the fewest estimated cycles is kept.
6. If loads had to wait for registers, step 5 is tried again with fewer waves. The estimated time of
   the function decides between the two.

A function whose demand costs no wave and no spill starts at step 4.

The steps read the dependences from graph.pyx and the pressure from pressure.pyx. The pass requires
SSA form. It leaves the live sets current, which saves `spill` from finding them.
"""
from libc.stdint cimport int32_t, uint32_t, uint64_t

from gcnback._core.mir.block_intervals cimport find_long_intervals
from gcnback._core.mir.ir cimport Bank, Instr, MBlock, OperandKind, insert
from gcnback._core.mir.liveness cimport find_liveness, is_at_entry, is_phi, refresh_demand
from gcnback._core.mir.regalloc.prepare cimport split_tuples
from gcnback._core.mir.schedule.costs cimport trips_of
from gcnback._core.mir.schedule.graph cimport RegionGraph, build_region, new_region_graph
from gcnback._core.mir.schedule.list_schedule cimport (
    BY_NEED, CRITICAL_PATH, MATRIX_FIRST, MEMORY_FIRST, PACED, SPARING, ListScheduler,
    RegionSchedule, list_schedule, new_list_scheduler,
)
from gcnback._core.mir.schedule.occupancy cimport (
    allowance_for, first_waves, is_over_budget, most_waves, recompute_idle_values, vgprs_for,
    waves_with,
)
from gcnback._core.mir.schedule.orders cimport (
    Arranger, new_arranger, order_by_groups, order_for_pressure,
)
from gcnback._core.mir.schedule.pressure cimport new_pressure
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.isa.opcode cimport Trait

cdef enum:
    SHORTEST_REGION = 3  # a node, one that waits for it, and one to go between
    RECOMPUTING_ROUNDS = 3  # A plan only estimates what it saves.

# Waves are given up for one part in STEP more VGPRs, if that saves one part in GAIN of the time.
# Matrix code takes smaller steps: its tiles fill the budget, so a few registers count for much.
cdef enum:
    STEP = 4
    GAIN = 8
    MATRIX_STEP = 16
    MATRIX_GAIN = 16

cdef struct Hoist:
    Instr* instr
    Instr* place

# A schedule of the whole function for one occupancy.
cdef struct FunctionSchedule:
    uint32_t waves
    Vec[Hoist] hoists
    uint64_t time  # A SIMD spends so many cycles on each wave.
    bint lacked_vgprs

cdef struct Scheduler:
    Function* function
    RegionGraph* graph
    ListScheduler* list
    Arranger* arranger  # Most functions need none.
    RegionSchedule best
    RegionSchedule other
    bint found_groups
    bint found_matrix
    bint has_recomputed  # Waves that were bought with instructions are not traded away again.


cdef int schedule(Function* function) noexcept nogil:
    if find_long_intervals(function) != NULL:
        return 0  # No register is left for hiding latency.
    cdef Scheduler* s = function.arena.make[Scheduler]()
    find_liveness(function)
    s.function = function
    cdef uint32_t waves = most_waves(function), budget = vgprs_for(function, waves)
    if is_over_budget(function, budget):
        lower_demand(s, budget)
        waves = waves_with(function, function.demand.dwords[<int>Bank.VGPR])
    else:
        start_graph(s)
    best = schedule_for(s, first_waves(function, waves, s.found_matrix))
    if s.found_groups:
        follow_groups(s)
        waves = waves_with(function, function.demand.dwords[<int>Bank.VGPR])
        best = schedule_for(s, first_waves(function, waves, s.found_matrix))
    best = trade_waves(s, best)
    for hoist in best.hoists:
        hoist.instr.block.instrs.remove(hoist.instr)
        insert(hoist.place.block, hoist.place, hoist.instr)
        hoist.place.block.is_scanned = False
    function.has_live_sets = True
    return best.hoists.size


cdef void start_graph(Scheduler* s) noexcept nogil:
    """Its tables are sized for the function as it is now."""
    s.graph = new_region_graph(s.function)
    s.arranger = NULL
    s.list = new_list_scheduler(new_pressure(s.graph))


cdef inline Instr* first_region(MBlock* block) noexcept nogil:
    instr = block.instrs.first
    while is_at_entry(instr):
        instr = instr.next
    return instr


# The order to start from

cdef Arranger* arranger(Scheduler* s) noexcept nogil:
    if s.arranger == NULL:
        s.arranger = new_arranger(s.list.pressure)
    return s.arranger


cdef void lower_demand(Scheduler* s, uint32_t budget) noexcept nogil:
    cdef uint32_t _
    split_dying_tuples(s.function)
    start_graph(s)
    reduce_pressure(s, budget)
    for _ in range(RECOMPUTING_ROUNDS):
        if not recompute_idle_values(s.function, s.found_matrix):
            break
        start_graph(s)
        s.has_recomputed = True


cdef void reduce_pressure(Scheduler* s, uint32_t budget) noexcept nogil:
    if s.function.demand.dwords[<int>Bank.VGPR] <= budget:
        return
    for block in s.function.blocks:
        instr = first_region(block)
        while instr != NULL and block.demand.dwords[<int>Bank.VGPR] > budget:
            build_region(s.graph, instr, True)
            s.found_matrix |= s.graph.has_matrix
            if s.graph.count >= SHORTEST_REGION:
                order_for_pressure(arranger(s), budget - budget // 3)
            instr = s.graph.end.next
    refresh_demand(s.function)


cdef void split_dying_tuples(Function* function) noexcept nogil:
    function.has_live_sets = True
    split_tuples(function)
    if function.has_live_sets:
        refresh_demand(function)
    else:
        find_liveness(function)


cdef void follow_groups(Scheduler* s) noexcept nogil:
    for block in s.function.blocks:
        instr = first_region(block)
        while instr != NULL:
            build_region(s.graph, instr, False)
            if s.graph.grouped_kinds:
                order_by_groups(arranger(s))
            instr = s.graph.end.next
    refresh_demand(s.function)


cdef FunctionSchedule trade_waves(Scheduler* s, FunctionSchedule best) noexcept nogil:
    if not best.lacked_vgprs or s.has_recomputed or s.function.options.target_waves:
        return best
    cdef uint32_t vgprs = vgprs_for(s.function, best.waves)
    cdef uint32_t step = MATRIX_STEP if s.found_matrix else STEP
    cdef uint32_t gain = MATRIX_GAIN if s.found_matrix else GAIN
    cdef uint32_t waves = waves_with(s.function, vgprs + vgprs // step)
    if waves == best.waves:
        return best
    other = schedule_for(s, waves)
    return other if other.time < best.time - best.time // gain else best


# Regions

cdef FunctionSchedule schedule_for(Scheduler* s, uint32_t waves) noexcept nogil:
    cdef FunctionSchedule* whole = s.function.arena.make[FunctionSchedule]()
    cdef uint32_t vgprs = vgprs_for(s.function, waves)
    whole.waves = waves
    for block in s.function.blocks:
        pass_arrivals(s, block)
        instr = first_region(block) if block.instrs.size > SHORTEST_REGION else NULL
        while instr != NULL:
            build_region(s.graph, instr, False)
            if s.graph.count:
                s.list.allowance = allowance_for(s.function, vgprs, s.graph.has_matrix)
                schedule_region(s, block)
                record_region(s, block, whole)
            instr = s.graph.end.next
    return whole[0]


cdef void schedule_region(Scheduler* s, const MBlock* block) noexcept nogil:
    cdef bint chains_stall = s.function.target.timing.vector_pipeline != 0
    if not s.graph.has_matrix:
        list_schedule(s.list, CRITICAL_PATH if chains_stall else 0, &s.best)
        return
    s.found_matrix = True
    if not (block.loop_depth or s.graph.asks_to_interleave):
        list_schedule(s.list, PACED | MATRIX_FIRST, &s.best)
        return
    list_schedule(s.list, PACED | MATRIX_FIRST | MEMORY_FIRST, &s.best)
    try_strategy(s, PACED | MATRIX_FIRST | BY_NEED)
    if s.best.lacked_vgprs:
        try_strategy(s, PACED | MATRIX_FIRST | SPARING)


cdef void try_strategy(Scheduler* s, uint32_t strategy) noexcept nogil:
    list_schedule(s.list, strategy, &s.other)
    if s.other.cycles < s.best.cycles:
        s.best, s.other = s.other, s.best


cdef void record_region(Scheduler* s, const MBlock* block, FunctionSchedule* whole) noexcept nogil:
    g = s.graph
    for move in s.best.moves:
        hoist = Hoist(g.nodes[move.node].instr, g.nodes[move.head].instr)
        whole.hoists.push(s.function.arena, hoist)
    whole.time += shared_time(&s.best, whole.waves) * trips_of(block)
    whole.lacked_vgprs |= s.best.lacked_vgprs
    s.found_groups |= g.grouped_kinds != 0
    if g.has_loads:
        record_arrivals(s)
    g.start_cycle += s.best.cycles


cdef inline uint64_t shared_time(const RegionSchedule* region, uint32_t waves) noexcept nogil:
    """At best the waves fill each other's stalls until a unit is never idle. They seldom stall in
    turn so neatly, so this is halfway to the time in which each only shortens the stalls."""
    cdef uint64_t cycles = max(region.cycles, region.work)
    cdef uint64_t at_best = max(<uint64_t>region.work, cycles // waves)
    return (at_best + region.work + (cycles - region.work) // waves) // 2


cdef void record_arrivals(Scheduler* s) noexcept nogil:
    """Later regions then know which of their operands are still on the way."""
    g = s.graph
    cdef int32_t i
    for i in range(g.count):
        instr = g.nodes[i].instr
        if g.nodes[i].is_load and instr.def_count and instr.defs[0].kind == OperandKind.VALUE:
            g.values[instr.defs[0].value.id].arrival = g.start_cycle + s.list.nodes[i].delivery


cdef void pass_arrivals(Scheduler* s, const MBlock* block) noexcept nogil:
    """A phi arrives with its latest operand. A load in the last trip of a loop has no time yet, and
    is taken to be a little late, so that its users are not chosen to fill short stalls."""
    g, phi = s.graph, block.instrs.first
    cdef uint32_t late = g.start_cycle + s.function.target.timing.lds_load, arrival, i
    while is_phi(phi):
        arrival = 0
        for i in range(phi.use_count):
            if phi.uses[i].kind == OperandKind.VALUE:
                source = phi.uses[i].value.definition
                arrival = max(arrival, g.values[phi.uses[i].value.id].arrival)
                is_load = g.infos[source.op].traits & Trait.READS_MEMORY
                if is_load and source.block.index >= block.index:
                    arrival = max(arrival, late)
        g.values[phi.defs[0].value.id].arrival = arrival
        phi = phi.next
