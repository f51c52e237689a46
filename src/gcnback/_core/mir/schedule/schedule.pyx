"""A block is walked once. Each load joins the open group, together with the few instructions that
make its address, if nothing in between forbids it and the registers allow; else it opens a new one.
Before that `pressure` may reorder the block, and afterwards `stalls` fills what waits are left.
"""
from libc.stdint cimport int32_t, uint32_t

from gcnback._core.mir.block_intervals cimport find_remote_values
from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, WHOLE_WAVE, Bank, Instr, MBlock, OperandKind, insert,
)
from gcnback._core.mir.liveness cimport find_liveness, footprint, refresh_demand
from gcnback._core.mir.peephole.descriptors cimport share_descriptor_ends
from gcnback._core.mir.schedule.list_schedule cimport fill_stalls
from gcnback._core.mir.schedule.memory_classes cimport memory_of
from gcnback._core.mir.schedule.min_pressure cimport reduce_pressure
from gcnback._core.target.abi.kernel cimport vgpr_budget
from gcnback._core.target.isa.opcode cimport Format, Trait, format_of, op_info

cdef enum:
    MOST_HELPERS = 10
    MOST_IN_FLIGHT = 96  # dwords
    LARGE_DEMAND = 96  # VGPRs
    LARGE_FILE = 128
    SGPR_HEADROOM = 16
    SPARE_SGPRS = 8  # above the demand, for filling stalls
    MOST_SPARE_VGPRS = 2

# Instr.mark.rank says where an instruction stands: below group.first_index it is above the group.
cdef struct Group:
    Instr* first_load  # helpers go before it; NULL if no group is open
    Instr* last_load
    uint32_t first_index
    uint32_t written  # the Memory that something below the group may change
    uint32_t in_flight
    int32_t peak[2]  # the most demand, by bank, between the group and the walk

cdef struct Scheduler:
    Function* function
    Group group
    int32_t budget[2]
    Instr* helpers[MOST_HELPERS]
    uint32_t helper_count
    uint32_t moved


cdef inline uint32_t touched_by(const Scheduler* s, const Instr* instr) noexcept nogil:
    return memory_of(format_of(s.function.target, instr.op), op_info(instr.op).traits)


cdef inline int32_t weight(const Scheduler* s, const Instr* instr, uint32_t bank) noexcept nogil:
    cdef uint32_t total = 0, i
    for i in range(instr.def_count):
        if instr.defs[i].kind == OperandKind.VALUE and instr.defs[i].value.bank == bank:
            total += footprint(s.function.target, instr.defs[i].value)
    return total


cdef bint is_above_group(Scheduler* s, const Instr* instr, const MBlock* block) noexcept nogil:
    cdef uint32_t i
    for i in range(s.helper_count):
        if s.helpers[i] == instr:
            return True
    return instr.block != block or instr.mark.rank < s.group.first_index


cdef bint gather_helpers(Scheduler* s, const Instr* user, uint32_t depth) noexcept nogil:
    """Lists what must move with the instruction, operands first."""
    cdef uint32_t i
    for i in range(user.use_count):
        if user.uses[i].kind != OperandKind.VALUE:
            continue
        helper = user.uses[i].value.definition
        if is_above_group(s, helper, user.block):
            continue
        if op_info(helper.op).traits & (Trait.READS_MEMORY | Trait.HAS_EFFECT | Trait.CROSS_LANE):
            return False
        if helper.flags & WHOLE_WAVE or depth == MOST_HELPERS:
            return False
        if not gather_helpers(s, helper, depth + 1) or s.helper_count == MOST_HELPERS:
            return False
        s.helpers[s.helper_count] = helper
        s.helper_count += 1
    return True


cdef void move_before(Instr* instr, Instr* place) noexcept nogil:
    if instr != place:
        instr.block.instrs.remove(instr)
        insert(instr.block, place, instr)
        instr.block.is_scanned = False


cdef bint join_group(Scheduler* s, Instr* load) noexcept nogil:
    cdef int32_t added[2]
    cdef uint32_t bank, i
    group = &s.group
    s.helper_count = 0
    if group.first_load == NULL or group.in_flight >= MOST_IN_FLIGHT:
        return False
    if group.written & touched_by(s, load) and not load.flags & READS_CONSTANT:
        return False
    if not gather_helpers(s, load, 0):
        return False
    for bank in range(2):
        added[bank] = weight(s, load, bank)
        if s.helper_count:  # of their results, about an address's worth outlives them
            added[bank] += min(2, weight(s, s.helpers[s.helper_count - 1], bank))
        if group.peak[bank] + added[bank] > s.budget[bank]:
            return False
    for i in range(s.helper_count):
        s.helpers[i].mark.rank = 0
        move_before(s.helpers[i], group.first_load)
    s.moved += load.prev != group.last_load
    move_before(load, group.last_load.next)
    group.last_load = load
    group.in_flight += load.defs[0].size
    for bank in range(2):
        group.peak[bank] += added[bank]
    return True


cdef void open_group(Scheduler* s, Instr* load) noexcept nogil:
    s.group.first_load = s.group.last_load = load
    s.group.first_index, s.group.written, s.group.in_flight = load.mark.rank, 0, load.defs[0].size
    s.group.peak[0] = s.group.peak[1] = 0


cdef void schedule_block(Scheduler* s, MBlock* block) noexcept nogil:
    cdef uint32_t index = 0, traits, bank
    cdef uint32_t touches = Trait.READS_MEMORY | Trait.WRITES_MEMORY | Trait.HAS_EFFECT
    s.group.first_load = NULL
    following = block.instrs.first
    while following != NULL:
        instr, following = following, following.next
        index += 1
        instr.mark.rank, traits = index, op_info(instr.op).traits & touches
        if instr.flags & ORDERED or traits & Trait.HAS_EFFECT:
            s.group.first_load = NULL
        elif traits & Trait.WRITES_MEMORY:
            s.group.written |= touched_by(s, instr)
        elif traits and not join_group(s, instr):
            open_group(s, instr)
        for bank in range(2):
            s.group.peak[bank] = max(s.group.peak[bank], <int32_t>instr.live_after[bank])


cdef uint32_t vgprs_to_spend(const Function* function, uint32_t needed) noexcept nogil:
    """All that there are at the best occupancy, up to the option's, which allows those needed."""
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
    if find_remote_values(function) != NULL:
        return 0  # no register is left for hiding latency
    s.moved = share_descriptor_ends(function)
    find_liveness(function)
    if reduce_pressure(function, vgprs_to_spend(function, 0)):
        refresh_demand(function)
    s.budget[<int>Bank.SGPR] = sgprs - SGPR_HEADROOM
    s.budget[<int>Bank.VGPR] = vgprs_for_hoisting(function)
    for block in function.blocks:
        schedule_block(s, block)
    refresh_demand(function)
    keep_near_demand(s)
    function.has_live_sets = True
    return s.moved + fill_stalls(function, s.budget)
