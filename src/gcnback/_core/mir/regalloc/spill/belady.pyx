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
"""
from libc.stdint cimport uint64_t
from libc.string cimport memset

from gcnback._core.mir.cfg cimport MLoop, find_linear_loops
from gcnback._core.mir.convention cimport RegisterSet, add_registers, has_precolours, is_precoloured
from gcnback._core.mir.immediates cimport set_spill_slot, spill_slot
from gcnback._core.mir.ir cimport (
    SLOT_IN_AGPRS, Instr, MBlock, Operand, OperandKind, Value, in_bank, new_value, part, set_def,
    whole,
)
from gcnback._core.mir.liveness cimport (
    WIDEST_VALUE, alignment, clobbers_early, early_results, find_liveness, footprint, is_at_entry,
    is_phi, is_written_early, preds_for, succs_for, tied_use,
)
from gcnback._core.mir.regalloc.edit cimport add_before, edge_place, first_in_body
from gcnback._core.mir.regalloc.fixed_registers cimport blocked_registers, first_gap
from gcnback._core.mir.regalloc.limits cimport AGPR_FILE, register_ceiling
from gcnback._core.mir.regalloc.spill.slots cimport SlotInterval, pack_slots, slot_stride
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.sort cimport sort
from gcnback._core.target.isa.opcode cimport Opcode, op_info

cdef enum:
    NEEDED_NOW = 0
    NEEDED_NEXT = 1
    NEVER = 0x7FFFFFFF
    MOST_EXITS = 8  # further ones do not make a use more distant
    EXIT_SHIFT = 32  # a distance holds the loops left on the way above this bit

# A candidate's sort key has its next use above these bits, and its index in them.
cdef enum:
    INDEX_BITS = 24
    INDEX_MASK = (1 << INDEX_BITS) - 1

# A victim's distance is doubled so many times where it is cheaper to get back.
cdef enum:
    IF_STORED = 1  # only its reload is left to pay for
    IF_REMATERIALIZABLE = 3

cdef struct ValueState:
    Value* value
    Vec[uint32_t] uses  # their points, in order
    uint64_t next_use  # it is valid while the value is in a register
    uint32_t rank  # one more than its index in Spiller.in_registers, or 0 if it is not there
    uint32_t defined_at
    uint32_t stamp  # the value is in a temporary set if this is Spiller.stamp
    uint32_t holders  # so many of the current block's predecessors end with it in a register
    SlotInterval interval
    ValueState* slot_owner  # itself, or the phi whose slot it shares
    bint is_rematerializable
    bint needs_slot
    bint is_slot_phi
    bint shares_slot  # it is a phi, and its operand on the back edge is stored straight to its slot

cdef struct SpillBlock:
    MLoop* loop
    uint32_t start  # the point of its phis
    uint32_t loop_demand  # if it is a header, the most at any point of its loop
    Vec[ValueState*] entry  # what is in registers, phis included
    Vec[ValueState*] exit

# A spill or a reload. Until the slots are packed, its slot counts dwords from the value's first.
cdef struct SlotAccess:
    Instr* instr
    ValueState* state

cdef struct Spiller:
    Function* function
    Arena* arena
    Bank bank
    uint32_t limit
    uint32_t demand  # the dwords that `in_registers` takes
    uint32_t stamp  # raising it empties the temporary set
    bint has_edited
    Vec[ValueState*] values  # by value; NULL for those of other banks
    Vec[ValueState*] in_registers
    Vec[ValueState*] candidates
    Vec[uint64_t] keys
    Vec[SlotAccess] accesses
    SpillBlock* blocks  # by block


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
        add_state(&spiller, value)
    number_points(&spiller)
    measure_loops(&spiller)
    for block in function.blocks:
        find_uses(&spiller, block)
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


cdef ValueState* add_state(Spiller* spiller, Value* value) noexcept nogil:
    cdef ValueState* state = NULL
    if value.bank == spiller.bank:
        state = spiller.arena.make[ValueState]()
        state.value = value
        state.slot_owner = state
        state.is_rematerializable = is_rematerializable(value.definition)
        state.interval.start = NEVER
        state.interval.size = value.size
    spiller.values.push(spiller.arena, state)
    return state


cdef inline ValueState* state_of(Spiller* spiller, const Operand* operand) noexcept nogil:
    return spiller.values[operand.value.id] if in_bank(operand, spiller.bank) else NULL


cdef inline ValueState* phi_state(Spiller* spiller, Instr* instr) noexcept nogil:
    return state_of(spiller, &instr.defs[0]) if is_phi(instr) else NULL


cdef inline uint32_t weight(Spiller* spiller, ValueState* state) noexcept nogil:
    return footprint(spiller.function.target, state.value)


cdef inline bint is_rematerializable(const Instr* definition) noexcept nogil:
    if definition == NULL:
        return False
    op = <Opcode>definition.op
    if op not in (Opcode.P_COPY, Opcode.P_V_MOV_B64, Opcode.S_MOV_B32, Opcode.V_MOV_B32):
        return False
    return definition.uses[0].kind == OperandKind.IMMEDIATE


# Distances

cdef void number_points(Spiller* spiller) noexcept nogil:
    cdef uint32_t point = 0
    for block in spiller.function.blocks:
        point += 1
        spiller.blocks[block.index].start = point
        for instr in block.instrs:
            point += not is_at_entry(instr)
            instr.mark.point = point


cdef void measure_loops(Spiller* spiller) noexcept nogil:
    cdef MLoop** loops = find_linear_loops(spiller.function)
    cdef uint32_t i
    for i in reversed(range(spiller.function.blocks.size)):
        block, loop = spiller.function.blocks[i], loops[i]
        spiller.blocks[i].loop = loop
        if loop != NULL:
            raise_loop_demand(spiller, loop, block.demand.dwords[<int>spiller.bank])
        if loop != NULL and loop.header == block and loop.parent != NULL:
            raise_loop_demand(spiller, loop.parent, spiller.blocks[i].loop_demand)


cdef inline void raise_loop_demand(Spiller* spiller, MLoop* loop, uint32_t demand) noexcept nogil:
    header = header_of(spiller, loop)
    header.loop_demand = max(header.loop_demand, demand)


cdef inline SpillBlock* header_of(Spiller* spiller, const MLoop* loop) noexcept nogil:
    return &spiller.blocks[loop.header.index]


cdef inline uint32_t end_of(const MLoop* loop) noexcept nogil:
    return loop.last.instrs.last.mark.point


cdef inline void cover(ValueState* state, uint32_t point) noexcept nogil:
    if state != NULL:
        state.interval.start = min(state.interval.start, point)
        state.interval.end = max(state.interval.end, point)


cdef void note_use(Spiller* spiller, ValueState* state, uint32_t point) noexcept nogil:
    if state != NULL:
        state.uses.push(spiller.arena, point)
        cover(state, point)


cdef void find_uses(Spiller* spiller, MBlock* block) noexcept nogil:
    cdef uint32_t end = block.instrs.last.mark.point, i
    for value in block.live_in:
        cover(spiller.values[value.id], spiller.blocks[block.index].start)
    for instr in block.instrs:
        for i in range(0 if is_phi(instr) else instr.use_count):
            note_use(spiller, state_of(spiller, &instr.uses[i]), instr.mark.point)
        for i in range(instr.def_count):
            state = state_of(spiller, &instr.defs[i])
            if state != NULL:
                state.defined_at = instr.mark.point
                cover(state, instr.mark.point)
    spiller.stamp += 1
    succs = succs_for(block, spiller.bank)
    if succs.size == 1:
        for value in succs.items[0].live_in:
            if value.bank == spiller.bank:
                spiller.values[value.id].stamp = spiller.stamp
    # What leaves the block and does not enter its only successor is read by a phi there.
    for value in block.live_out:
        state = spiller.values[value.id]
        cover(state, end)
        if state != NULL and succs.size == 1 and state.stamp != spiller.stamp:
            note_use(spiller, state, end)


cdef uint32_t first_use_after(ValueState* state, uint32_t point) noexcept nogil:
    cdef uint32_t low = 0, high = state.uses.size, middle
    while low < high:
        middle = (low + high) // 2
        if state.uses[middle] <= point:
            low = middle + 1
        else:
            high = middle
    return state.uses[low] if low < state.uses.size else <uint32_t>NEVER


cdef uint64_t next_use(
    Spiller* spiller, ValueState* state, uint32_t point, MLoop* loop
) noexcept nogil:
    """Any use in the next trip round a loop is nearer than all those after the loop."""
    cdef uint32_t ahead = first_use_after(state, point), again
    cdef uint64_t exits = 0
    while loop != NULL and ahead > end_of(loop) and exits < MOST_EXITS:
        start = header_of(spiller, loop).start
        if state.defined_at < start:
            again = first_use_after(state, start)
            if again <= point:
                return (exits << EXIT_SHIFT) | (end_of(loop) + again - start)
        exits += 1
        loop = loop.parent
    return (exits << EXIT_SHIFT) | ahead


# The set of values in registers

cdef void bring_in(Spiller* spiller, ValueState* state) noexcept nogil:
    spiller.in_registers.push(spiller.arena, state)
    state.rank = spiller.in_registers.size
    spiller.demand += weight(spiller, state)


cdef void drop(Spiller* spiller, ValueState* state) noexcept nogil:
    if state.rank:
        last = spiller.in_registers.pop()
        spiller.in_registers[state.rank - 1] = last
        last.rank = state.rank
        state.rank = 0
        spiller.demand -= weight(spiller, state)


cdef void drop_all(Spiller* spiller) noexcept nogil:
    while spiller.in_registers.size:
        drop(spiller, spiller.in_registers.back())


cdef void record_registers(Spiller* spiller, Vec[ValueState*]* saved) noexcept nogil:
    saved.reserve(spiller.arena, spiller.in_registers.size)
    for state in spiller.in_registers:
        saved.push(spiller.arena, state)


cdef bint evict_one(Spiller* spiller, uint32_t point) noexcept nogil:
    cdef uint64_t distance, furthest = 0
    cdef ValueState* victim = NULL
    for state in spiller.in_registers:
        distance = state.next_use - min(<uint64_t>point, state.next_use)
        if state.is_rematerializable:
            distance <<= IF_REMATERIALIZABLE
        elif state.needs_slot:
            distance <<= IF_STORED
        if state.next_use != NEEDED_NOW and distance >= furthest:
            victim = state
            furthest = distance
    if victim != NULL:
        drop(spiller, victim)
    return victim != NULL


cdef bint try_to_free(Spiller* spiller, uint32_t dwords, uint32_t point) noexcept nogil:
    while spiller.demand + dwords > spiller.limit:
        if not evict_one(spiller, point):
            return False
    return True


cdef void free_registers(Spiller* spiller, uint32_t dwords, Instr* instr) noexcept nogil:
    if not try_to_free(spiller, dwords, instr.mark.point):
        refuse(spiller, instr)


cdef void refuse(Spiller* spiller, Instr* instr) noexcept nogil:
    function = spiller.function
    unsupported(
        instr.position if instr.position else function.kernel.position,
        function.arena.format(
            "%s in @%s needs more than the %u %cGPRs that are left for it",
            op_info(instr.op).name, function.kernel.name, spiller.limit,
            c"S" if spiller.bank == Bank.SGPR else c"A" if spiller.bank == Bank.AGPR else c"V",
        ),
    )


cdef void add_access(Spiller* spiller, Instr* instr, ValueState* state) noexcept nogil:
    state.needs_slot = spiller.has_edited = True
    spiller.accesses.push(spiller.arena, SlotAccess(instr, state))


cdef void reload(
    Spiller* spiller, Instr* place, ValueState* state, Value* result, uint32_t offset
) noexcept nogil:
    spiller.has_edited = True
    if state.is_rematerializable:
        instr = add_before(spiller.function, place, Opcode.P_COPY, 1, 1)
        instr.uses[0] = part(state.value.definition.uses[0], offset, result.size)
    else:
        instr = add_before(spiller.function, place, Opcode.P_RELOAD, 1, 0)
        set_spill_slot(instr, offset)
        add_access(spiller, instr, state)
    instr.defs[0] = whole(result)
    if result.definition == NULL:
        result.definition = instr


cdef void store(Spiller* spiller, Instr* place, Value* value, ValueState* state) noexcept nogil:
    instr = add_before(spiller.function, place, Opcode.P_SPILL, 0, 1)
    instr.uses[0] = whole(value)
    add_access(spiller, instr, state)
    if spiller.bank == Bank.SGPR:
        spiller.function.kernel.usage.sgpr_spills += value.size
    else:
        spiller.function.kernel.usage.vgpr_spills += value.size


cdef Value* new_temporary(Spiller* spiller, uint32_t size) noexcept nogil:
    return add_state(spiller, new_value(spiller.function, spiller.bank, size)).value


# Blocks

cdef void fit_block(Spiller* spiller, MBlock* block) noexcept nogil:
    here = &spiller.blocks[block.index]
    drop_all(spiller)
    choose_entry(spiller, block)
    record_registers(spiller, &here.entry)
    for instr in block.instrs:
        if instr.op == Opcode.P_INPUT:
            bring_in_results(spiller, instr, here.loop)
        elif not is_at_entry(instr):
            fit_instr(spiller, instr, here.loop)
    free_registers(spiller, 0, block.instrs.last)
    record_registers(spiller, &here.exit)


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
            state.next_use = next_use(spiller, state, here.start, here.loop)
        if is_held or is_header and state.next_use <= end_of(here.loop):
            add_candidate(spiller, state)
        else:
            excess -= weight(spiller, state)
    phi = block.instrs.first
    while is_at_entry(phi):
        state = phi_state(spiller, phi)
        if state != NULL:
            state.next_use = next_use(spiller, state, here.start, here.loop)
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
            reload(spiller, instr, state, state.value, 0)
            bring_in(spiller, state)
    if has_precolours(instr):
        make_way_for_precolours(spiller, instr, loop)
    elif not early or clobbers_early(instr, traits):
        free_registers(spiller, early, instr)
    elif not try_to_free(spiller, early, instr.mark.point):
        # There is no room for a copy, so the result overwrites the tied operand.
        drop(spiller, state_of(spiller, tied_use(instr, traits)))
    pass_uses(spiller, instr, loop)
    free_registers(spiller, results, instr)
    bring_in_results(spiller, instr, loop)


cdef void pass_uses(Spiller* spiller, Instr* instr, MLoop* loop) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.use_count):
        state = state_of(spiller, &instr.uses[i])
        if state != NULL:
            state.next_use = next_use(spiller, state, instr.mark.point, loop)
            if instr.uses[i].is_last:
                drop(spiller, state)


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
            refuse(spiller, instr)


cdef void make_way_in_whole_wave(Spiller* spiller, Instr* instr) noexcept nogil:
    """No operand is precoloured with a whole-wave VGPR, and a callee may overwrite them all."""
    if instr.op == Opcode.P_CALL:
        drop_all(spiller)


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
            drop(spiller, state_of(spiller, use))
    for i in range(instr.use_count):
        use = &instr.uses[i]
        if state_of(spiller, use) != NULL and use.size < use.value.size:
            piece = new_temporary(spiller, use.size)
            free_registers(spiller, footprint(spiller.function.target, piece), instr)
            reload(spiller, instr, state_of(spiller, use), piece, use.offset)
            bring_in(spiller, spiller.values[piece.id])
            use[0] = whole(piece)
            use.is_last = True


cdef void bring_in_results(Spiller* spiller, Instr* instr, MLoop* loop) noexcept nogil:
    cdef uint32_t i
    for i in range(instr.def_count):
        state = state_of(spiller, &instr.defs[i])
        if state != NULL and not instr.defs[i].is_last:
            state.next_use = next_use(spiller, state, instr.mark.point, loop)
            bring_in(spiller, state)


# Edges

cdef void fit_edges(Spiller* spiller, MBlock* block) noexcept nogil:
    """Each edge must deliver the block's entry set, and fill the slots of its other phis."""
    preds = preds_for(block, spiller.bank)
    body = first_in_body(block)
    cdef uint32_t edge
    for edge in range(preds.size):
        pred = preds.items[edge]
        place = edge_place(pred, spiller.bank)
        drop_all(spiller)
        for state in spiller.blocks[pred.index].exit:
            state.next_use = NEVER
            bring_in(spiller, state)
        list_deliveries(spiller, block, edge)
        fill_phi_slots(spiller, block, edge, place, True)
        fill_phi_slots(spiller, block, edge, place, False)
        for state in spiller.candidates:
            if not state.rank:
                reload(spiller, place, state, state.value, 0)
                bring_in(spiller, state)
    phi = block.instrs.first
    while phi != body:
        state = phi_state(spiller, phi)
        if state != NULL and state.is_slot_phi:
            phi.op = Opcode.P_SLOT_PHI
            phi.def_count = phi.use_count = 0
            add_access(spiller, phi, state)
        phi = phi.next


cdef void list_deliveries(Spiller* spiller, MBlock* block, uint32_t edge) noexcept nogil:
    """Lists in `candidates` what must be in registers at the end of the edge."""
    here = &spiller.blocks[block.index]
    spiller.candidates.size = 0
    for state in here.entry:
        if state.defined_at == here.start:
            use = &state.value.definition.uses[edge]
            state = state_of(spiller, use)
            if state != NULL and not state.rank and state.is_rematerializable:
                use[0], spiller.has_edited = state.value.definition.uses[0], True
                continue
        if state != NULL:
            state.next_use = NEEDED_NEXT
            spiller.candidates.push(spiller.arena, state)


cdef void fill_phi_slots(
    Spiller* spiller, MBlock* block, uint32_t edge, Instr* place, bint from_registers
) noexcept nogil:
    phi = block.instrs.first
    while is_at_entry(phi):
        state = phi_state(spiller, phi)
        if state != NULL and state.is_slot_phi and phi.uses[edge].kind != OperandKind.UNDEFINED:
            source = state_of(spiller, &phi.uses[edge])
            if not from_registers or source != NULL and source.rank:
                fill_phi_slot(spiller, state, &phi.uses[edge], place)
                phi.uses[edge].kind = OperandKind.UNDEFINED
        phi = phi.next


cdef void fill_phi_slot(
    Spiller* spiller, ValueState* phi, Operand* use, Instr* place
) noexcept nogil:
    source = state_of(spiller, use)
    cdef Value* value
    if source != NULL and (source == phi or share_slot(spiller, phi, source)):
        return
    if source != NULL and source.rank:
        value = source.value
    else:
        free_registers(spiller, weight(spiller, phi), place)
        value = new_temporary(spiller, use.size)
        if source != NULL:
            reload(spiller, place, source, value, 0)
        else:
            copy = add_before(spiller.function, place, Opcode.P_COPY, 1, 1)
            copy.uses[0] = use[0]
            set_def(copy, 0, value)
    store(spiller, place, value, phi)
    spiller.accesses.back().instr.mark.point = place.block.instrs.last.mark.point


cdef bint share_slot(Spiller* spiller, ValueState* phi, ValueState* source) noexcept nogil:
    """A loop's next value can be stored straight into the phi's slot, once the phi is dead."""
    if phi.shares_slot or source.slot_owner != source:
        return False
    if source.is_slot_phi or source.is_rematerializable:
        return False
    loop = spiller.blocks[phi.value.definition.block.index].loop
    if loop == NULL or loop.header != phi.value.definition.block:
        return False
    if phi.interval.end > source.defined_at:
        return False
    if spiller.blocks[source.value.definition.block.index].loop != loop:
        return False
    phi.shares_slot = source.needs_slot = True
    source.slot_owner = phi
    return True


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
            store(spiller, place, state.value, state)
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
