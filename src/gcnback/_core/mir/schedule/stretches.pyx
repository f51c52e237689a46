"""Blocks are too coarse a measure of where a value is in the way: a loop may be one block, and read
each of its invariants once. Points are too fine, since values times points is quadratic. A stretch
lies between the two, and a crowded one costs as much time as there are values live in it.
"""
from gcnback._core.mir.ir cimport MBlock, Operand, OperandKind, Value
from gcnback._core.mir.liveness cimport is_at_entry, is_phi
from gcnback._core.mir.schedule.pressure cimport TRACKED_BANKS

cdef enum:
    STRETCH_LENGTH = 32  # instructions

cdef struct Presence:
    uint32_t live_in  # one more than the index of the block in whose walk it is live
    uint32_t named_in  # one more than the index of the latest stretch that reads it

cdef struct IdleFinder:
    Function* function
    Stretches* found
    BankDwords limits
    Presence* presence  # by value
    Vec[Value*] live  # Those that have died leave it when it is next read.


cdef Stretches* find_stretches(Function* function, BankDwords limits) noexcept nogil:
    arena = function.arena
    cdef IdleFinder* f = arena.make[IdleFinder]()
    cdef uint32_t i
    f.function, f.found, f.limits = function, arena.make[Stretches](), limits
    f.found.lifetimes = arena.make[Lifetime](function.values.size)
    f.presence = arena.make[Presence](function.values.size)
    for block in function.blocks:
        cut_block(f, block)
    count_crowded(f)
    for i in reversed(range(function.blocks.size)):
        walk_block(f, function.blocks[i])
    return f.found


cdef void cut_block(IdleFinder* f, MBlock* block) noexcept nogil:
    cdef uint32_t length = STRETCH_LENGTH, bank
    stretches = &f.found.all
    for instr in block.instrs:
        if length == STRETCH_LENGTH:
            stretches.resize(f.function.arena, stretches.size + 1)
            stretches.back().first, length = instr, 0
        instr.mark.rank = stretches.size - 1
        if not is_at_entry(instr):
            length += 1
            demand = &stretches.back().demand
            for bank in range(TRACKED_BANKS):
                demand.of[bank] = max(demand.of[bank], <int>instr.live_after[bank])


cdef void count_crowded(IdleFinder* f) noexcept nogil:
    cdef BankDwords count = BankDwords([0, 0])
    cdef uint32_t i, bank
    for i in range(f.found.all.size):
        f.found.all[i].crowded_before = count
        for bank in range(TRACKED_BANKS):
            count.of[bank] += f.found.all[i].demand.of[bank] > f.limits.of[bank]


cdef inline void make_live(IdleFinder* f, Value* value, const Instr* place) noexcept nogil:
    lifetime = &f.found.lifetimes[value.id]
    lifetime.end = max(lifetime.end, place.mark.rank)
    if f.presence[value.id].live_in != place.block.index + 1 and value.bank < TRACKED_BANKS:
        f.presence[value.id].live_in = place.block.index + 1
        f.live.push(f.function.arena, value)


cdef void walk_block(IdleFinder* f, MBlock* block) noexcept nogil:
    cdef uint32_t i
    cdef Operand* use
    instr = block.instrs.last
    f.live.size = 0
    for value in block.live_out:
        make_live(f, value, instr)
    while instr != NULL:
        for i in range(instr.def_count):
            if instr.defs[i].kind == OperandKind.VALUE:
                f.presence[instr.defs[i].value.id].live_in = 0
        for i in range(0 if is_phi(instr) else instr.use_count):
            use = &instr.uses[i]
            if use.kind == OperandKind.VALUE:
                make_live(f, use.value, instr)
                f.presence[use.value.id].named_in = instr.mark.rank + 1
        if instr == f.found.all[instr.mark.rank].first:
            note_idle_values(f, instr.mark.rank)
        instr = instr.prev


cdef void note_idle_values(IdleFinder* f, uint32_t index) noexcept nogil:
    demand = &f.found.all[index].demand
    cdef uint32_t kept = 0
    if demand.of[0] <= f.limits.of[0] and demand.of[1] <= f.limits.of[1]:
        return
    for value in f.live:
        presence = &f.presence[value.id]
        if presence.live_in == 0:
            continue
        f.live[kept] = value
        kept += 1
        if presence.named_in != index + 1 and demand.of[value.bank] > f.limits.of[value.bank]:
            f.found.lifetimes[value.id].idle_in.push(f.function.arena, index)
    f.live.size = kept
