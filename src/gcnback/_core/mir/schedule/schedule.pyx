"""Scheduling before allocation trades registers for hidden latency. It takes three greedy steps,
each within one block, and each with its own view of the dependences:

1. min_pressure reorders blocks whose demand would cost occupancy.
2. This file clusters loads, so that their latencies overlap. In one walk each load moves up to the
   open cluster, with the few instructions that make its address, if no store in between forbids it
   and the registers allow. Otherwise it opens a new cluster.
3. list_schedule fills the stalls that are left.

It requires SSA form. It leaves the live sets current, which saves `spill` from finding them.
"""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.mir.block_intervals cimport find_long_intervals
from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, WHOLE_WAVE, Bank, Instr, MBlock, OperandKind, insert,
)
from gcnback._core.mir.liveness cimport find_liveness, footprint, refresh_demand
from gcnback._core.mir.schedule.list_schedule cimport fill_stalls
from gcnback._core.mir.schedule.memory_classes cimport memory_of
from gcnback._core.mir.schedule.min_pressure cimport reduce_pressure
from gcnback._core.target.abi.kernel cimport vgpr_budget
from gcnback._core.target.isa.opcode cimport Format, Trait, format_of, op_info

cdef enum:
    MOST_ADDRESS_CODE = 10
    MOST_IN_FLIGHT = 96  # dwords
    LARGE_DEMAND = 96  # VGPRs
    LARGE_FILE = 128
    SGPR_HEADROOM = 16
    SPARE_SGPRS = 8  # above the demand, for filling stalls
    MOST_SPARE_VGPRS = 2

# An instruction whose rank is below first_index stands above the cluster.
cdef struct LoadCluster:
    Instr* first_load  # address code goes before it; NULL if no cluster is open
    Instr* last_load
    uint32_t first_index
    uint32_t written  # the Memory that something below the cluster may change
    uint32_t in_flight
    int32_t peak[2]  # the most demand, by bank, between the cluster and the walk

cdef struct Scheduler:
    Function* function
    LoadCluster cluster
    int32_t budget[2]
    Instr* address_code[MOST_ADDRESS_CODE]
    uint32_t address_count
    uint32_t moved


cdef inline uint32_t touched_by(const Scheduler* s, const Instr* instr) noexcept nogil:
    return memory_of(format_of(s.function.target, instr.op), op_info(instr.op).traits)


cdef inline int32_t weight(const Scheduler* s, const Instr* instr, uint32_t bank) noexcept nogil:
    cdef uint32_t total = 0, i
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE and instr.defs[i].value.bank == bank:
            total += footprint(s.function.target, instr.defs[i].value)
    return total


cdef bint is_above_cluster(Scheduler* s, const Instr* instr, const MBlock* block) noexcept nogil:
    cdef uint32_t i
    for i in range(s.address_count):
        if s.address_code[i] == instr:
            return True
    return instr.block != block or instr.mark.rank < s.cluster.first_index


cdef bint gather_address_code(Scheduler* s, const Instr* user, uint32_t depth) noexcept nogil:
    """Lists what must move with the instruction, operands first."""
    cdef uint32_t i
    for i in range(user.use_count):
        if user.uses[i].kind != OperandKind.VALUE:
            continue
        source = user.uses[i].value.definition
        if is_above_cluster(s, source, user.block):
            continue
        if op_info(source.op).traits & (Trait.READS_MEMORY | Trait.HAS_EFFECT | Trait.CROSS_LANE):
            return False
        if source.flags & WHOLE_WAVE or depth == MOST_ADDRESS_CODE:
            return False
        if not gather_address_code(s, source, depth + 1) or s.address_count == MOST_ADDRESS_CODE:
            return False
        s.address_code[s.address_count] = source
        s.address_count += 1
    return True


cdef void move_before(Instr* instr, Instr* place) noexcept nogil:
    if instr != place:
        instr.block.instrs.remove(instr)
        insert(instr.block, place, instr)
        instr.block.is_scanned = False


cdef bint join_cluster(Scheduler* s, Instr* load) noexcept nogil:
    cdef int32_t added[2]
    cdef uint32_t bank, i
    cluster = &s.cluster
    s.address_count = 0
    if cluster.first_load == NULL or cluster.in_flight >= MOST_IN_FLIGHT:
        return False
    if cluster.written & touched_by(s, load) and not load.flags & READS_CONSTANT:
        return False
    if not gather_address_code(s, load, 0):
        return False
    for bank in range(2):
        added[bank] = weight(s, load, bank)
        if s.address_count:  # of their results, about an address's worth outlives them
            added[bank] += min(2, weight(s, s.address_code[s.address_count - 1], bank))
        if cluster.peak[bank] + added[bank] > s.budget[bank]:
            return False
    for i in range(s.address_count):
        s.address_code[i].mark.rank = 0
        move_before(s.address_code[i], cluster.first_load)
    s.moved += load.prev != cluster.last_load
    move_before(load, cluster.last_load.next)
    cluster.last_load = load
    cluster.in_flight += load.defs[0].size
    for bank in range(2):
        cluster.peak[bank] += added[bank]
    return True


cdef void open_cluster(Scheduler* s, Instr* load) noexcept nogil:
    s.cluster.first_load = s.cluster.last_load = load
    s.cluster.first_index = load.mark.rank
    s.cluster.written, s.cluster.in_flight = 0, load.defs[0].size
    s.cluster.peak[0] = s.cluster.peak[1] = 0


cdef void cluster_loads(Scheduler* s, MBlock* block) noexcept nogil:
    cdef uint32_t index = 0, traits, bank
    cdef uint32_t touches = Trait.READS_MEMORY | Trait.WRITES_MEMORY | Trait.HAS_EFFECT
    s.cluster.first_load = NULL
    following = block.instrs.first
    while following != NULL:
        instr, following = following, following.next
        index += 1
        instr.mark.rank, traits = index, op_info(instr.op).traits & touches
        if instr.flags & ORDERED or traits & Trait.HAS_EFFECT:
            s.cluster.first_load = NULL
        elif traits & Trait.WRITES_MEMORY:
            s.cluster.written |= touched_by(s, instr)
        elif traits and not join_cluster(s, instr):
            open_cluster(s, instr)
        for bank in range(2):
            s.cluster.peak[bank] = max(s.cluster.peak[bank], <int32_t>instr.live_after[bank])


cdef uint32_t vgprs_to_spend(const Function* function, uint32_t needed) noexcept nogil:
    """Gives all that there are at the best occupancy that allows those needed."""
    cdef uint32_t waves = function.options.target_waves or function.target.max_waves
    while waves > 1 and vgpr_budget(function.kernel, function.target, waves) < needed:
        waves -= 1
    budget = vgpr_budget(function.kernel, function.target, waves)
    return min(budget, function.options.vgpr_limit or budget)


cdef bint uses_lds(Function* function) noexcept nogil:
    for block in function.blocks:
        for instr in block.instrs:
            if format_of(function.target, instr.op) == Format.DS:
                return True
    return False


cdef int32_t vgprs_for_hoisting(Function* function) noexcept nogil:
    """Where tiles leave little room, loads are worth a wave, unless they are staged through LDS.
    A large file is not filled, because its tiles would have to move to make way.
    """
    cdef uint32_t needed = function.demand.dwords[<int>Bank.VGPR]
    if needed >= LARGE_DEMAND and not uses_lds(function):
        needed += needed // 4
    cdef int32_t vgprs = vgprs_to_spend(function, needed)
    return vgprs - vgprs // 16 if vgprs >= LARGE_FILE else vgprs


cdef void keep_near_demand(Scheduler* s) noexcept nogil:
    cdef int32_t sgprs = s.function.demand.dwords[<int>Bank.SGPR]
    cdef int32_t vgprs = s.function.demand.dwords[<int>Bank.VGPR]
    vgprs += min(vgprs // 8, <int32_t>MOST_SPARE_VGPRS)
    s.budget[<int>Bank.SGPR] = min(s.budget[<int>Bank.SGPR], sgprs + SPARE_SGPRS)
    s.budget[<int>Bank.VGPR] = min(s.budget[<int>Bank.VGPR], vgprs)


cdef int schedule(Function* function) noexcept nogil:
    cdef Scheduler* s = function.arena.make[Scheduler]()
    cdef int32_t sgprs = function.options.sgpr_limit or function.target.sgpr_limit
    s.function = function
    if find_long_intervals(function) != NULL:
        return 0  # no register is left for hiding latency
    find_liveness(function)
    if reduce_pressure(function, vgprs_to_spend(function, 0)):
        refresh_demand(function)
    s.budget[<int>Bank.SGPR] = sgprs - SGPR_HEADROOM
    s.budget[<int>Bank.VGPR] = vgprs_for_hoisting(function)
    for block in function.blocks:
        cluster_loads(s, block)
    refresh_demand(function)
    keep_near_demand(s)
    function.has_live_sets = True
    return s.moved + fill_stalls(function, s.budget)
