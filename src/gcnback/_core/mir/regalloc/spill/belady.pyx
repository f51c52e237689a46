"""Chooses the values to spill by Belady's rule: the one whose next use is furthest away goes.

Braun and Hack extend that rule from straight code to a CFG in "Register Spilling and Live-Range
Splitting for SSA-Form Programs" (2009), and this follows them. Each block is walked once, with the
set of values that are in registers. A use outside the set adds a reload. A block's first set is
chosen from those of its predecessors, and afterwards each edge gets the reloads that it lacks. Uses
after a loop count as further than any within it. With room for two values:

                        in registers
    a = ...             a
    b = ...             a b
    c = ...             a c         b is next used after a, so b goes
    d = a + c           d
    b = p_reload        d b
    e = d + b           e           and a p_spill of b is added after its definition

It differs from the paper in four ways.
- A value is stored once, right after its definition, where exec covers every lane that can read it.
  So an eviction costs no code, and a reload is right wherever the value is live.
- A reload defines the same value again, with the same bits, so SSA form need not be repaired.
- Distances come from a binary search in each value's list of uses, not from a dataflow analysis.
- A constant is rematerialized: it is copied in again, and takes no slot.

A phi that gets no register is a slot phi: it lives in a spill slot, which its incoming edges write.
next_uses.pyx has the distances, working_set.pyx the set, and edges.pyx the code for the edges.
"""
from libc.stdint cimport uint64_t
from libc.string cimport memset

from gcnback._core.mir.cfg cimport MLoop
from gcnback._core.mir.convention cimport RegisterSet, add_registers, has_precolours, is_precoloured
from gcnback._core.mir.immediates cimport set_spill_slot, spill_slot
from gcnback._core.mir.ir cimport SLOT_IN_AGPRS, Instr, MBlock, in_bank, whole
from gcnback._core.mir.liveness cimport (
    WIDEST_VALUE, alignment, clobbers_early, early_results, find_liveness, footprint, is_at_entry,
    is_written_early, preds_for, tied_use,
)
from gcnback._core.mir.regalloc.edit cimport first_in_body
from gcnback._core.mir.regalloc.fixed_registers cimport blocked_registers, first_gap
from gcnback._core.mir.regalloc.limits cimport AGPR_FILE, register_ceiling
from gcnback._core.mir.regalloc.spill.edges cimport fit_edges
from gcnback._core.mir.regalloc.spill.next_uses cimport find_next_use, list_next_uses
from gcnback._core.mir.regalloc.spill.slots cimport SlotInterval, pack_slots, slot_stride
from gcnback._core.mir.regalloc.spill.state cimport (
    NEEDED_NOW, SpillBlock, Spiller, ValueState, cover, end_of, header_of, phi_state, state_of,
    weight,
)
from gcnback._core.mir.regalloc.spill.working_set cimport (
    add_reload, add_spill, add_value_state, bring_in, drop_all_values, drop_value, evict_one,
    free_registers, new_spill_temporary, record_working_set, refuse_operands, try_to_free,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.opcode cimport Opcode, op_info

# A candidate's sort key has its next use above these bits, and its index in them.
cdef enum:
    INDEX_BITS = 24
    INDEX_MASK = (1 << INDEX_BITS) - 1


cdef int spill_by_next_use(
    Function* function, Bank bank, uint32_t limit, uint32_t first_slot, uint32_t free_agprs
) noexcept nogil:
    cdef Spiller spiller
    memset(&spiller, 0, sizeof(Spiller))
    spiller.function = function
    spiller.arena = function.arena
    spiller.bank = bank
    spiller.limit = limit
    spiller.blocks = function.arena.make[SpillBlock](function.blocks.size)
    spiller.values.reserve(function.arena, function.values.size)
    for value in function.values:
        add_value_state(&spiller, value)
    list_next_uses(&spiller)
    for block in function.blocks:
        fit_block(&spiller, block)
    for block in function.blocks:
        if preds_for(block, bank).size > 1:
            fit_edges(&spiller, block)
    if not spiller.has_edited:
        return 0
    cdef uint32_t dwords = assign_slots(&spiller, first_slot, free_agprs)
    find_liveness(function)
    return dwords


# Blocks

cdef void fit_block(Spiller* spiller, MBlock* block) noexcept nogil:
    here = &spiller.blocks[block.index]
    drop_all_values(spiller)
    choose_entry(spiller, block)
    record_working_set(spiller, &here.entry)
    for instr in block.instrs:
        if instr.op == Opcode.P_INPUT:
            bring_in_results(spiller, instr, here.loop)
        elif not is_at_entry(instr):
            fit_instr(spiller, instr, here.loop)
    free_registers(spiller, 0, block.instrs.last)
    record_working_set(spiller, &here.exit)


cdef void choose_entry(Spiller* spiller, MBlock* block) noexcept nogil:
    """Takes, of the phis and what every earlier predecessor holds, those that are used soonest.

    A loop's header also takes what the loop uses, and gives up what it does not use if the loop is
    crowded. Then those reloads and spills are outside the loop.
    """
    here = &spiller.blocks[block.index]
    cdef uint32_t earlier_preds = count_holders(spiller, block), i
    cdef bint is_header = earlier_preds < preds_for(block, spiller.bank).size and here.loop != NULL
    cdef int excess = 0
    cdef bint is_held
    if is_header:
        excess = <int>header_of(spiller, here.loop).loop_demand - <int>spiller.limit
    spiller.candidates.size = spiller.keys.size = 0
    for value in block.live_in:
        state = spiller.values[value.id]
        if state == NULL:
            continue
        is_held = state.stamp == spiller.stamp and state.holders == earlier_preds
        if is_held or is_header:
            state.next_use = find_next_use(spiller, state, here.start, here.loop)
        if is_held or is_header and state.next_use <= end_of(here.loop):
            add_candidate(spiller, state)
        else:
            excess -= weight(spiller, state)
    phi = block.instrs.first
    while is_at_entry(phi):
        state = phi_state(spiller, phi)
        if state != NULL:
            state.next_use = find_next_use(spiller, state, here.start, here.loop)
            state.is_slot_phi = True
            add_candidate(spiller, state)
        phi = phi.next
    sort(spiller.keys.begin(), spiller.keys.end())
    while is_header and excess > 0 and spiller.keys.size:
        state = spiller.candidates[spiller.keys.back() & INDEX_MASK]
        if state.next_use <= end_of(here.loop):
            break
        excess -= weight(spiller, state)
        spiller.keys.pop()
    for i in range(spiller.keys.size):
        state = spiller.candidates[spiller.keys[i] & INDEX_MASK]
        if spiller.demand + weight(spiller, state) <= spiller.limit:
            bring_in(spiller, state)
            if state.defined_at == here.start:
                state.is_slot_phi = False


cdef void add_candidate(Spiller* spiller, ValueState* state) noexcept nogil:
    cdef uint64_t order = min(state.next_use, ~0ULL >> INDEX_BITS)
    spiller.keys.push(spiller.arena, (order << INDEX_BITS) | spiller.candidates.size)
    spiller.candidates.push(spiller.arena, state)


cdef uint32_t count_holders(Spiller* spiller, MBlock* block) noexcept nogil:
    """Counts, for each value, the earlier predecessors that hold it. Returns how many there are."""
    cdef uint32_t earlier_preds = 0
    spiller.stamp += 1
    for pred in preds_for(block, spiller.bank)[0]:
        if pred.index < block.index:
            earlier_preds += 1
            for state in spiller.blocks[pred.index].exit:
                state.holders = state.holders + 1 if state.stamp == spiller.stamp else 1
                state.stamp = spiller.stamp
    return earlier_preds


cdef void fit_instr(Spiller* spiller, Instr* instr, MLoop* loop) noexcept nogil:
    cdef uint32_t traits = op_info(instr.op).traits, results = 0, early = 0, i
    for i in range(instr.def_count):
        state = state_of(spiller, &instr.defs[i])
        if state != NULL and not (instr.defs[i].is_last and has_precolours(instr)):
            results += weight(spiller, state)
    if not has_precolours(instr) and is_written_early(instr, traits):
        for i in range(early_results(instr)):
            if in_bank(&instr.defs[i], spiller.bank):
                early += footprint(spiller.function.target, instr.defs[i].value)
    if hold_uses(spiller, instr) + early > spiller.limit:
        narrow_uses(spiller, instr)
    for i in range(instr.use_count):
        state = state_of(spiller, &instr.uses[i])
        if state != NULL and not state.rank:
            free_registers(spiller, weight(spiller, state), instr)
            add_reload(spiller, instr, state, state.value, 0)
            bring_in(spiller, state)
    if has_precolours(instr):
        make_way_for_precolours(spiller, instr, loop)
    elif not early or clobbers_early(instr, traits):
        free_registers(spiller, early, instr)
    elif not try_to_free(spiller, early, instr.mark.point):
        # There is no room for a copy, so the result overwrites the tied operand.
        drop_value(spiller, state_of(spiller, tied_use(instr, traits)))
    pass_uses(spiller, instr, loop)
    free_registers(spiller, results, instr)
    bring_in_results(spiller, instr, loop)


cdef void pass_uses(Spiller* spiller, Instr* instr, MLoop* loop) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        state = state_of(spiller, &instr.uses[i])
        if state != NULL:
            state.next_use = find_next_use(spiller, state, instr.mark.point, loop)
            if instr.uses[i].is_last:
                drop_value(spiller, state)


cdef void make_way_for_precolours(Spiller* spiller, Instr* instr, MLoop* loop) noexcept nogil:
    """Precoloured uses are copied out. All else must fit in the registers that are spared."""
    cdef uint32_t i
    if spiller.bank == Bank.WAVE_VGPR:
        make_way_in_whole_wave(spiller, instr)
        return
    pass_uses(spiller, instr, loop)
    for i in range(instr.use_count):
        state = state_of(spiller, &instr.uses[i])
        if state != NULL and not is_precoloured(&instr.uses[i]):
            state.next_use = NEEDED_NOW
            if not state.rank:
                bring_in(spiller, state)
    while not fit_around_precolours(spiller, instr):
        if not evict_one(spiller, instr.mark.point):
            refuse_operands(spiller, instr)


cdef void make_way_in_whole_wave(Spiller* spiller, Instr* instr) noexcept nogil:
    """No operand is precoloured with a whole-wave VGPR, and a callee may overwrite them all."""
    if instr.op == Opcode.P_CALL:
        drop_all_values(spiller)


cdef bint fit_around_precolours(Spiller* spiller, Instr* instr) noexcept nogil:
    """Packs the widest first, each into the lowest gap, as the assigner's last resort does."""
    cdef RegisterSet taken = blocked_registers(spiller.function, instr, spiller.bank)
    cdef uint32_t ceiling = register_ceiling(spiller.function, spiller.bank), size, i, _
    cdef uint32_t counts[WIDEST_VALUE + 1]
    cdef int first
    memset(counts, 0, sizeof(counts))
    for state in spiller.in_registers:
        counts[state.value.size] += 1
    for i in range(instr.def_count):
        if in_bank(&instr.defs[i], spiller.bank) and not is_precoloured(&instr.defs[i]):
            counts[instr.defs[i].size] += 1
    for size in range(WIDEST_VALUE, 0, -1):
        first = 0
        for _ in range(counts[size]):
            step = alignment(spiller.function.target, spiller.bank, size)
            first = first_gap(&taken, first, ceiling, size, step)
            if first < 0:
                return False
            add_registers(&taken, first, size)
    return True


cdef uint32_t hold_uses(Spiller* spiller, Instr* instr) noexcept nogil:
    """Protects them from eviction, and returns their weight."""
    cdef uint32_t total = 0, i
    spiller.stamp += 1
    for i in range(instr.use_count):
        state = state_of(spiller, &instr.uses[i])
        if state != NULL and state.stamp != spiller.stamp:
            state.stamp = spiller.stamp
            state.next_use = NEEDED_NOW
            total += weight(spiller, state)
    return total


cdef void narrow_uses(Spiller* spiller, Instr* instr) noexcept nogil:
    """The tuples that the instruction picks from do not all fit, so it gets just the pieces."""
    cdef uint32_t i
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if state_of(spiller, use) != NULL and use.size < use.value.size:
            drop_value(spiller, state_of(spiller, use))
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if state_of(spiller, use) != NULL and use.size < use.value.size:
            piece = new_spill_temporary(spiller, use.size)
            free_registers(spiller, footprint(spiller.function.target, piece), instr)
            add_reload(spiller, instr, state_of(spiller, use), piece, use.offset)
            bring_in(spiller, spiller.values[piece.id])
            use[0] = whole(piece)
            use.is_last = True


cdef void bring_in_results(Spiller* spiller, Instr* instr, MLoop* loop) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        state = state_of(spiller, &instr.defs[i])
        if state != NULL and not instr.defs[i].is_last:
            state.next_use = find_next_use(spiller, state, instr.mark.point, loop)
            bring_in(spiller, state)


# Slots

cdef uint32_t assign_slots(
    Spiller* spiller, uint32_t first_slot, uint32_t free_agprs
) noexcept nogil:
    cdef uint32_t stride = slot_stride(spiller.bank)
    cdef Vec[SlotInterval*] intervals
    memset(&intervals, 0, sizeof(intervals))
    for access in spiller.accesses:
        cover(access.state, access.instr.mark.point)
    for state in spiller.values:
        if state == NULL or not state.needs_slot:
            continue
        if not state.is_slot_phi:
            definition = state.value.definition
            place = first_in_body(definition.block) if is_at_entry(definition) else definition.next
            add_spill(spiller, place, state.value, state)
        if state.slot_owner == state:
            intervals.push(spiller.arena, &state.interval)
        else:
            cover(state.slot_owner, state.interval.start)
            cover(state.slot_owner, state.interval.end)
    cdef uint32_t dwords = pack_slots(spiller.arena, &intervals)
    cdef uint32_t in_agprs = dwords
    for interval in intervals:
        if interval.slot + interval.size > free_agprs:
            in_agprs = min(in_agprs, interval.slot)
    for access in spiller.accesses:
        instr, slot = access.instr, access.state.slot_owner.interval.slot
        if slot < in_agprs:
            instr.flags |= SLOT_IN_AGPRS
            set_spill_slot(instr, AGPR_FILE - free_agprs + slot + spill_slot(instr))
        else:
            set_spill_slot(instr, first_slot + stride * (slot - in_agprs + spill_slot(instr)))
    if in_agprs:
        spiller.function.spill_agprs = in_agprs
        spiller.function.kernel.usage.agprs = AGPR_FILE - free_agprs + in_agprs
    return dwords - in_agprs
